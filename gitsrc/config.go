package gitsrc

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/config"
)

// settings are the parts of git's configuration that decide what `git add` sees.
type settings struct {
	autoCRLF, fileMode, symlinks bool
	excludesFile                 string
}

// checkFormat refuses repositories that would otherwise read as empty or damaged.
func (r *Repo) checkFormat() error {
	cfg, err := readConfig(filepath.Join(r.commonDir, "config"))
	if err != nil {
		return err
	}
	for key, supported := range map[string]string{"objectFormat": "sha1", "refStorage": "files"} {
		if got := cfg.Section("extensions").Option(key); got != "" && got != supported {
			return fmt.Errorf("extensions.%s is %s: only %s is supported", key, got, supported)
		}
	}
	return nil
}

func (r *Repo) settings() (settings, error) {
	home, _ := os.UserHomeDir()
	xdg := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	cfg, err := readConfig(
		cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"),
		cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(xdg, "config")),
		cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig")),
		filepath.Join(r.commonDir, "config"),
	)
	if err != nil {
		return settings{}, err
	}
	core := cfg.Section("core")
	enabled := func(key string, unset bool) bool {
		switch strings.ToLower(core.Option(key)) {
		case "false", "no", "off", "0":
			return false
		}
		return core.HasOption(key) || unset
	}
	excludes := cmp.Or(core.Option("excludesFile"), filepath.Join(xdg, "ignore"))
	if rest, ok := strings.CutPrefix(excludes, "~/"); ok {
		excludes = filepath.Join(home, rest)
	}
	return settings{
		autoCRLF:     enabled("autocrlf", false),
		fileMode:     enabled("fileMode", true),
		symlinks:     enabled("symlinks", true),
		excludesFile: absolute(r.workDir, excludes),
	}, nil
}

// readConfig reads files in rising order of priority.
func readConfig(files ...string) (*config.Config, error) {
	cfg := config.New()
	for _, file := range files {
		text, err := readOptional(file)
		if err == nil {
			err = config.NewDecoder(strings.NewReader(strings.TrimPrefix(text, bom))).Decode(cfg)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", file, err)
		}
	}
	return cfg, nil
}
