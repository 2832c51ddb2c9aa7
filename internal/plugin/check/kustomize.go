package check

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

var errOffline = errors.New("check is offline")

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) { return nil, errOffline }

// boundedFiles keeps from kustomize a file that is too large to parse.
type boundedFiles struct{ filesys.FileSystem }

func (b boundedFiles) ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > MaxInputBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", path, MaxInputBytes>>20)
	}
	text, err := b.FileSystem.ReadFile(path)
	for _, d := range split(text) {
		if problem := d.tooLargeToParse(); problem != nil {
			return nil, fmt.Errorf("%s: %s", Place{path, problem.Line}, problem.Cause)
		}
	}
	return text, err
}

// kustomize takes in what a kustomization builds. It leaves the process with no HTTP client and no PATH.
func (c *Checker) kustomize(dir string) {
	// Kustomize has no offline option, and takes a URL in many fields. It fetches with the default
	// client or with git, so taking both away covers them all. Plugins and Helm are off by default.
	http.DefaultTransport = offline{}
	_ = os.Unsetenv("PATH")
	// It logs text from the files unfiltered.
	log.SetOutput(io.Discard)

	file := holds(dir, konfig.RecognizedKustomizationFileNames()...)
	if file == "" {
		c.unreadable(dir, errors.New("-k takes a local folder that holds a kustomization.yaml"))
		return
	}
	c.report.Files++
	// An absolute path is never taken for a URL.
	root, _ := filepath.Abs(dir)
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(boundedFiles{filesys.MakeFsOnDisk()}, root)
	if err != nil {
		c.unreadable(file, explainBuild(dir, err))
		return
	}
	for _, resource := range built.Resources() {
		text, err := resource.MarshalJSON()
		if err != nil {
			c.unreadable(file, err)
			continue
		}
		c.reader(&input{file: file, built: resource.GetKind() + " " + resource.GetName() + ": "}).Read(bytes.NewReader(text))
	}
}

// explainBuild goes by the text, since kustomize does not wrap every error.
func explainBuild(dir string, err error) error {
	for _, limit := range []struct{ sign, need, flags string }{
		{errOffline.Error(), "a remote base or file, and check is offline", ""},
		{"no 'git' program", "a remote base or file, and check is offline", ""},
		{"--enable-helm", "Helm, and check runs no program", " --enable-helm"},
		{"external plugins disabled", "a plugin, and check runs no program", " --enable-alpha-plugins"},
	} {
		if strings.Contains(err.Error(), limit.sign) {
			return errors.New("it needs " + limit.need + ". To check it: kubectl kustomize" + limit.flags + " " + argument(dir) + pipe)
		}
	}
	// Each folder on the way puts its own failed attempt in front of the cause.
	cause := err.Error()
	if last := strings.LastIndex(cause, "recursed accumulation of path "); last >= 0 {
		cause = "in" + strings.TrimPrefix(cause[last:], "recursed accumulation of path")
	}
	if here, err := os.Getwd(); err == nil && filepath.Dir(here) != here {
		cause = strings.ReplaceAll(cause, here+string(filepath.Separator), "")
	}
	return errors.New(cause)
}
