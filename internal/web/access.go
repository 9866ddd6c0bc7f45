package web

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/slipway-bot/slipway/internal/config"
	"github.com/slipway-bot/slipway/internal/forge"
)

// verdictLife is how long someone keeps seeing a repository after losing access to it.
const verdictLife = 30 * time.Second

var (
	errUnknown = refusal{http.StatusUnauthorized, "Send a token that the forge knows, as the header Authorization: Bearer TOKEN."}
	// errHidden does not say which, since a repository's name may be private.
	errHidden = refusal{http.StatusNotFound, "Slipway does not serve this repository, or you may not see it. " +
		"That takes write access, or read access to a private one."}
)

// repository is one that the visitor may see.
type repository struct {
	*config.Repository
	// ID is forge/owner/name, and Title owner/name.
	ID, Title string
	// Path is that of its fleet page, and WebURL its address on the forge.
	Path, WebURL string
}

type verdict struct {
	admitted bool
	webURL   string
}

func forgeOf(repo string) string {
	name, _, _ := strings.Cut(repo, "/")
	return name
}

func (v *visit) known(forgeName string) bool { return v.token != "" || v.login(forgeName) != "" }

// inRepo calls handle only for a visitor who may see the repository in the path.
func (s *Site) inRepo(handle handler) handler {
	return func(v *visit) (err error) {
		if _, open := s.doors[v.PathValue("forge")]; !open {
			return errHidden
		}
		if !v.known(v.PathValue("forge")) {
			return errUnknown
		}
		if v.Repo, err = s.admit(v, v.PathValue("forge")+strings.ToLower("/"+v.PathValue("owner")+"/"+v.PathValue("name"))); err != nil {
			return err
		}
		return handle(v)
	}
}

// admit returns errHidden unless the visitor can write to the repository, or can read it and it is private.
func (s *Site) admit(v *visit, id string) (*repository, error) {
	forgeName, name, _ := strings.Cut(id, "/")
	entry := s.config.Repository(forgeName, name)
	stored, err := s.store.Repo(v.Context(), id)
	if err != nil {
		return nil, err
	}
	if entry == nil || stored.ID != id {
		return nil, errHidden
	}
	key := fmt.Sprintf("%s %s %x", id, v.login(forgeName), sha256.Sum256([]byte(v.token)))
	found, cached := s.verdicts.Get(key)
	if !cached {
		if found, err = s.doors[forgeName].judge(v, forgeName, name); err != nil {
			return nil, err
		}
		s.verdicts.Add(key, found)
	}
	if !found.admitted {
		return nil, errHidden
	}
	return &repository{Repository: entry, ID: id, Title: name, Path: "/repos/" + id, WebURL: found.webURL}, nil
}

func (d door) judge(v *visit, forgeName, name string) (_ verdict, err error) {
	var access forge.Access
	if v.token == "" {
		access, err = d.Repo(name).Access(v.Context(), v.login(forgeName))
	} else if access, err = d.Visitors().Access(v.Context(), v.token, name); errors.Is(err, forge.ErrRefused) {
		return verdict{}, errUnknown
	}
	var info forge.Info
	if err == nil && access != forge.NoAccess {
		info, err = d.Repo(name).Info(v.Context())
	}
	if errors.Is(err, forge.ErrRefused) || errors.Is(err, forge.ErrNotFound) { // Slipway itself has lost the repository
		return verdict{}, nil
	}
	return verdict{access == forge.Write || (access == forge.Read && info.Private), info.WebURL}, err
}
