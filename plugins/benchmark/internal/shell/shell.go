// Package shell writes text so that a POSIX shell reads it back as it is.
package shell

import (
	"regexp"
	"strings"
)

var harmless = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-]+$`)

// Word makes one word of text, with quotes only where they are needed.
func Word(text string) string {
	if harmless.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
