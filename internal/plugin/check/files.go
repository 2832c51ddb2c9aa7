package check

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"sigs.k8s.io/kustomize/api/konfig"

	"atmostone.io/atmostone/policy/runbook"
)

var extensions = []string{".yaml", ".yml", ".json"}

// readPath takes in a file of any name, or the manifests in a folder.
func (c *Checker) readPath(root string) {
	if c.excluded(root) {
		return
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		c.noteKustomization(root)
		c.readFile(&input{file: root})
		return
	}
	// The walk reports each failure itself, and goes on.
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		file := filepath.Join(root, filepath.FromSlash(name))
		switch {
		case err != nil:
			c.unreadable(file, err)
		case name != "." && (strings.HasPrefix(entry.Name(), ".") || c.excluded(file) || entry.IsDir() && !c.Recursive):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir() && holds(file, "Chart.yaml") != "" && holds(file, "templates", "values.yaml") != "":
			c.passOver(Place{File: file}, HelmChart, "it is a Helm chart. To check it: helm template "+argument(file)+pipe)
			return fs.SkipDir
		case !entry.IsDir():
			c.noteKustomization(file)
			if slices.Contains(extensions, strings.ToLower(filepath.Ext(name))) {
				c.readFile(&input{file: file, inFolder: true})
			}
		}
		return nil
	})
}

const pipe = " | kubectl atmostone check -f -"

// argument writes a path so that no program takes it for a flag, or for the name of a repository.
func argument(dir string) string {
	if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, ".") {
		dir = "./" + dir
	}
	return runbook.Quote(filepath.ToSlash(dir))
}

// holds returns the path of the first of the names that is in the folder, or "".
func holds(dir string, names ...string) string {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

func (c *Checker) excluded(file string) bool {
	return slices.ContainsFunc(c.Exclude, func(pattern string) bool {
		return doublestar.MatchUnvalidated("**/"+strings.TrimPrefix(path.Clean(pattern), "/"), filepath.ToSlash(filepath.Clean(file)))
	})
}

func (c *Checker) noteKustomization(file string) {
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(file)) {
		c.passOver(Place{File: file}, Kustomization, "-f does not build it, or apply its patches. Use -k "+argument(filepath.Dir(file)))
	}
}

func (c *Checker) passOver(place Place, reason SkipReason, cause string) {
	c.report.PassedOver = append(c.report.PassedOver, Skip{Fault{place, cause}, reason})
}

func (c *Checker) readFile(in *input) {
	file, err := os.Open(in.file)
	if err != nil {
		c.unreadable(in.file, err)
		return
	}
	defer file.Close()
	c.report.Files++
	c.reader(in).Read(file)
}

func (c *Checker) unreadable(path string, err error) {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	c.report.Errors = append(c.report.Errors, Fault{Place{File: path}, err.Error()})
}
