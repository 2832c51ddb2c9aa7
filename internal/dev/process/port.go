package process

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
)

// These lie below the ports that Linux and macOS hand to outgoing connections.
const firstPort, portCount = 20000, 2000

// reserved keeps each lock from the garbage collector, which would release it.
var reserved sync.Map

// FreePort returns a loopback port that stays reserved until this program ends. A file lock keeps other test
// packages from choosing it before the server binds it, or while the server restarts.
func FreePort() (int, error) {
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("atmostone-ports-%d", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, err
	}
	for _, offset := range rand.Perm(portCount) {
		port := firstPort + offset
		lock := flock.New(filepath.Join(dir, strconv.Itoa(port)))
		locked, err := lock.TryLock()
		if err != nil {
			return 0, err
		}
		if !locked {
			continue
		}
		reserved.Store(port, lock)
		if listener, err := net.Listen("tcp", Loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("no free loopback port")
}

// Loopback is the address of a port on 127.0.0.1.
func Loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// FreeAddresses sets each address to that of a FreePort.
func FreeAddresses(addresses ...*string) error {
	for _, address := range addresses {
		port, err := FreePort()
		if err != nil {
			return err
		}
		*address = Loopback(port)
	}
	return nil
}
