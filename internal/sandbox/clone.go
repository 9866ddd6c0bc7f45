package sandbox

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Clone is a git working copy, driven by the git program without the user's settings.
type Clone struct{ Dir string }

// NewClone makes an empty repository in dir, on the branch main.
func NewClone(dir string) (Clone, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return Clone{}, err
	}
	c := Clone{Dir: dir}
	_, err := c.Git("init", "-qb", "main")
	return c, err
}

// Git runs git and returns what it printed.
func (c Clone) Git(args ...string) (string, error) {
	cmd := exec.Command("git", append([]string{"-c", "user.name=sandbox", "-c", "user.email=sandbox@example.com"}, args...)...)
	cmd.Dir = c.Dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_TERMINAL_PROMPT=0"}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, stderr.String())
	}
	return strings.TrimSpace(string(out)), nil
}

// Write writes a file, making its directory.
func (c Clone) Write(name, text string) error {
	path := filepath.Join(c.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

// Edit replaces every old in a file, which must hold it.
func (c Clone) Edit(name, old, replacement string) error {
	text, err := os.ReadFile(filepath.Join(c.Dir, name))
	if err != nil {
		return err
	}
	if !strings.Contains(string(text), old) {
		return fmt.Errorf("%s does not hold %q", name, old)
	}
	return c.Write(name, strings.ReplaceAll(string(text), old, replacement))
}

// Copy makes the directory name a copy of from.
func (c Clone) Copy(name string, from fs.FS) error {
	dir := filepath.Join(c.Dir, name)
	if name != "." {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	return os.CopyFS(dir, from)
}

// Commit commits every file and returns the commit.
func (c Clone) Commit(message string) (string, error) {
	// An empty index makes git notice an edit that keeps a file's size and time.
	for _, args := range [][]string{{"read-tree", "--empty"}, {"add", "-A"}, {"commit", "-qm", message, "--allow-empty"}} {
		if _, err := c.Git(args...); err != nil {
			return "", err
		}
	}
	return c.Git("rev-parse", "HEAD")
}
