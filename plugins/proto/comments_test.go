package pluginpb

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// plainField matches a field that is neither a message nor an enum, which have comments of their own.
var plainField = regexp.MustCompile(`^ +(?:optional |repeated )?(?:[a-z0-9]+|map<.*>) (\w+) = \d+;`)

// The files are the reference that the manual sends authors to.
func TestEveryPlainFieldHasAComment(t *testing.T) {
	files, _ := filepath.Glob("huddle/plugin/*/*.proto")
	fields := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(string(source), "\n")
		for i := 1; i < len(lines); i++ {
			if match := plainField.FindStringSubmatch(lines[i]); match != nil {
				if fields++; !strings.HasPrefix(strings.TrimSpace(lines[i-1]), "//") {
					t.Errorf("%s:%d: %s has no comment", file, i+1, match[1])
				}
			}
		}
	}
	if fields == 0 {
		t.Fatalf("found no fields in %q", files)
	}
}
