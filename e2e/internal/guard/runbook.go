package guard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"atmostone.io/atmostone/internal/dev/programs"
)

// LostDiskCommands returns the first commands under a heading of the runbook for a lost disk.
func LostDiskCommands(heading string) (string, error) {
	root, err := programs.Root()
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(filepath.Join(root, "docs", "runbooks", "lost-disk.md"))
	found := regexp.MustCompile("(?s)\n#+ " + regexp.QuoteMeta(heading) + "\n.*?```sh\n(.*?)```").FindSubmatch(text)
	if found == nil {
		return "", errors.Join(err, fmt.Errorf("the runbook has no commands under %q", heading))
	}
	return string(found[1]), nil
}
