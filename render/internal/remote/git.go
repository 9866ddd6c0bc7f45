package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"runtime"
	"slices"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/slipway-bot/slipway/gitsrc"
)

const (
	maxPackSize = 256 << 20

	notGit   Fault = "is not a git repository that is served over HTTP"
	noRef    Fault = "names no tag, branch or full commit id of its repository"
	noCommit Fault = "names a commit that its repository does not give out"
)

// commit resolves a ref and keeps that one commit, without its history.
func (f *Fetcher) commit(ctx context.Context, repo *url.URL, ref string) (*Resolved, error) {
	r := &Resolved{Name: shown(repo)}
	if ref != "" {
		r.Name += "?ref=" + ref
	}
	g := &gitRemote{guard: guard{fetcher: f, limit: maxPackSize}, url: repo.String()}
	want := plumbing.NewHash(ref)
	if r.ID, r.Pinned, r.Fixed = want.String(), true, plumbing.IsHash(ref); !r.Fixed {
		if err := g.connect(ctx); err != nil {
			return nil, err
		}
		name, ok := g.find(cmp.Or(ref, "HEAD"))
		if !ok {
			return nil, noRef
		}
		want = g.offer.References[name]
		r.ID, r.Pinned = cmp.Or(g.offer.Peeled[name], want).String(), plumbing.ReferenceName(name).IsTag()
	}
	key := g.url + " " + r.ID
	dir, err := f.store.keep(key, func(dir string) error { return g.download(ctx, dir, want) })
	if err != nil {
		return nil, err
	}
	if r.Files, err = openCommit(dir, r.ID); err != nil {
		f.store.drop(dir) // if it is damaged, the next attempt mends it
		if errors.Is(err, gitsrc.ErrNotFound) {
			return nil, noCommit
		}
		return nil, err
	}
	return r, nil
}

// snapshot holds its pack open while it is reachable, so it outlasts its place in the store.
type snapshot struct{ *gitsrc.Tree }

func openCommit(dir, id string) (fs.FS, error) {
	repo, err := gitsrc.Open(dir)
	if err != nil {
		return nil, err
	}
	tree, err := repo.Tree(id)
	if err != nil {
		return nil, errors.Join(err, repo.Close())
	}
	s := &snapshot{tree}
	runtime.AddCleanup(s, func(repo *gitsrc.Repo) { _ = repo.Close() }, repo) // it was only read
	return s, nil
}

type gitRemote struct {
	guard
	url     string
	session transport.UploadPackSession
	offer   *packp.AdvRefs
}

func (g *gitRemote) connect(ctx context.Context) error {
	if g.offer != nil {
		return nil
	}
	endpoint, err := transport.NewEndpoint(g.url)
	if err == nil {
		g.session, err = githttp.NewClient(g.client()).NewUploadPackSession(endpoint, nil)
	}
	if err == nil {
		g.offer, err = g.session.AdvertisedReferencesContext(ctx)
	}
	if err != nil {
		return g.blame(notGit)
	}
	if g.offer.Head != nil {
		g.offer.References["HEAD"] = *g.offer.Head
	}
	return nil
}

// find completes a ref's name in git's order.
func (g *gitRemote) find(ref string) (string, bool) {
	for _, prefix := range []string{"", "refs/", "refs/tags/", "refs/heads/"} {
		if _, ok := g.offer.References[prefix+ref]; ok {
			return prefix + ref, true
		}
	}
	return "", false
}

func (g *gitRemote) request(want plumbing.Hash) *packp.UploadPackRequest {
	can, tips := g.offer.Capabilities, slices.Collect(maps.Values(g.offer.References))
	req := packp.NewUploadPackRequestFromCapabilities(can)
	if !can.Supports(capability.AllowReachableSHA1InWant) && !slices.Contains(tips, want) {
		req.Wants = tips // the commit must be sought in all of the history
		return req
	}
	req.Wants = []plumbing.Hash{want}
	if can.Supports(capability.Shallow) && req.Capabilities.Set(capability.Shallow) == nil {
		req.Depth = packp.DepthCommits(1)
	}
	return req
}

func (g *gitRemote) download(ctx context.Context, dir string, want plumbing.Hash) error {
	if err := g.connect(ctx); err != nil {
		return err
	}
	repo, err := git.PlainInit(dir, true)
	if err != nil {
		return err
	}
	req := g.request(want)
	resp, err := g.session.UploadPack(ctx, req)
	if err != nil {
		return g.blame(noCommit)
	}
	defer resp.Close()
	var pack io.Reader = resp
	if req.Capabilities.Supports(capability.Sideband64k) || req.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, resp)
	}
	if err := packfile.UpdateObjectStorage(repo.Storer, pack); err != nil {
		return cmp.Or(g.failure, err)
	}
	return nil
}
