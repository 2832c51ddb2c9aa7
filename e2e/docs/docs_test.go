// Package docs_test keeps the docs true to what the programs print, and their links whole.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"atmostone.io/atmostone/internal/dev/testutil"
)

var repository = os.DirFS("../..")

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	testutil.Must(t, err)
	return string(text)
}

func TestTheDocsShowRealOutput(t *testing.T) {
	for _, tc := range []struct{ page, lead, tested string }{
		{"README.md", "denied the request: ", "policy/testdata/force-delete.txt"},
		{"docs/plugin.md", "$ kubectl atmostone explain pod/pg-0 -n db\n", "e2e/plugin/testdata/cluster/explain-silent-node.txtar"},
	} {
		shown := regexp.MustCompile("(?s)" + regexp.QuoteMeta(tc.lead) + "(.+?)```").FindStringSubmatch(read(t, tc.page))
		if shown == nil || !strings.Contains(read(t, tc.tested), "--\n"+shown[1]) {
			t.Errorf("what follows %q in %s is not the output in %s", tc.lead, tc.page, tc.tested)
		}
	}
}

var (
	link       = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	code       = regexp.MustCompile("(?s)```.*?```")
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlugs = regexp.MustCompile(`[^a-z0-9_ -]`)
)

func hasAnchor(page, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsInTheREADME(t *testing.T) {
	readme := read(t, "README.md")
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages, err := fs.Glob(repository, pattern)
		if err != nil || len(pages) == 0 {
			t.Fatalf("%s: %d pages, %v", pattern, len(pages), err)
		}
		for _, page := range pages {
			if strings.HasPrefix(page, "docs/") && !strings.Contains(readme, "("+page+")") {
				t.Errorf("the README does not link to %s", page)
			}
			for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
				target := page
				if match[1] != "" {
					target = path.Join(path.Dir(page), match[1])
				}
				if _, err := fs.Stat(repository, target); err != nil || match[2] != "" && !hasAnchor(read(t, target), match[2]) {
					t.Errorf("%s: %s leads nowhere", page, match[0])
				}
			}
		}
	}
}
