package shell

import (
	"os/exec"
	"testing"
)

func TestAShellReadsAWordBack(t *testing.T) {
	for _, text := range []string{"/plain/path-1.2", "", "two words", "it's", "$(false) `false`", "*", "~", "a\nb", `\`, "#", "é"} {
		output, err := exec.Command("sh", "-c", `set -- `+Word(text)+`; printf %s "$#:$1"`).Output()
		if err != nil || string(output) != "1:"+text {
			t.Errorf("%s came back as %q, %v", Word(text), output, err)
		}
	}
}
