package hostfile

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTextReadsAlikeHoweverItWasSaved(t *testing.T) {
	for _, content := range []string{"é\n", "\ufeffé\r\n", "é\r", "é\r\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if text, err := ReadText(saved(t, content), 1<<20); text != "é\n" || err != nil {
			t.Errorf("%q gave %q, %v", content, text, err)
		}
	}
}

func TestWhatIsNoSmallFileIsRefused(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o644); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		pipe: "not a plain file", t.TempDir(): "not a plain file", pipe + "-absent": "no such file",
		saved(t, strings.Repeat("a", 1<<20+1)): "larger than 1 MiB",
	} {
		if _, err := Read(path, 1<<20); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s gave %v, want %q", path, err, want)
		}
	}
}
