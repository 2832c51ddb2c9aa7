package programs

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
)

// StaticBusybox returns the contents of the busybox on the PATH, for an image that is made with no registry.
func StaticBusybox() ([]byte, error) {
	path, err := exec.LookPath("busybox")
	if err != nil {
		return nil, err
	}
	program, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	if program.Section(".interp") != nil {
		return nil, fmt.Errorf("%s is linked dynamically, and cannot run alone in an image; on Debian: apt-get install busybox-static", path)
	}
	return os.ReadFile(path)
}
