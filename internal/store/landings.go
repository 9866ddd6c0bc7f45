package store

import (
	"context"
	"strings"
	"time"

	"github.com/slipway-bot/slipway/internal/release"
)

// Landing is one merge, direct push or command: what gives targets work.
type Landing struct {
	Repo string       `json:"repo"`
	Seq  int64        `json:"seq"`
	Kind release.Kind `json:"kind"`
	At   time.Time    `json:"at"`
	// Before and After are the branch's commits on each side of a push.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Commits are a direct push's own, or the newest of them.
	Commits []string `json:"commits,omitempty"`
	// By is who gave a command, or pushed directly.
	By string `json:"by,omitempty"`
	// Fingerprints stand for its changes on each cluster. Checked is when one was last taken anew.
	Fingerprints map[string]string `json:"fingerprints,omitempty"`
	Checked      time.Time         `json:"checked,omitzero"`
	// Problem says what of it cannot be rolled out at all.
	Problem string `json:"problem,omitempty"`

	// Pull is 0 for a direct push.
	Pull int `json:"-"`
	// News counts the changes to its work that have not been announced.
	News int64 `json:"-"`
}

// Subject names what its approvals are stored under.
func (l Landing) Subject() string {
	if l.Pull != 0 {
		return PullSubject(l.Pull)
	}
	return PushSubject(l.After)
}

// AddLanding stores a landing and its work under the repository's next number. Use it in a transaction.
func (q Queries) AddLanding(ctx context.Context, landing Landing, works []Work) error {
	if err := q.db.QueryRowContext(ctx, `UPDATE repos SET seq = seq + 1 WHERE repo = $1 RETURNING seq`, landing.Repo).Scan(&landing.Seq); err != nil {
		return err
	}
	landing.At = time.Now()
	err := q.exec(ctx, `INSERT INTO landings VALUES ($1, $2, $3, $4, 1, `+q.now+`, $5)`, landing.Repo, landing.Seq, landing.Pull, landing.After, asJSON(landing))
	if err != nil {
		return err
	}
	for i := range works {
		works[i].Repo, works[i].Seq, works[i].Kind, works[i].State = landing.Repo, landing.Seq, landing.Kind, release.Pending
		if landing.Kind == release.Push {
			works[i].From = release.Mark{Commit: landing.Before, Seq: landing.Seq - 1}
		}
	}
	return q.putWorks(ctx, works)
}

// EditLanding changes a landing's record. In a transaction, no other edit comes between.
func (q Queries) EditLanding(ctx context.Context, repo string, seq int64, edit func(*Landing)) error {
	landing, err := first(list[Landing](ctx, q, `UPDATE landings SET news = news + 1 WHERE repo = $1 AND seq = $2 RETURNING data`, repo, seq))
	if err != nil {
		return err
	}
	edit(&landing)
	return q.exec(ctx, `UPDATE landings SET data = $3 WHERE repo = $1 AND seq = $2`, repo, seq, asJSON(landing))
}

// Attribute gives a pull request the push that led to its merge commit, if that was taken for a direct one.
func (q Queries) Attribute(ctx context.Context, repo, commit string, pull int) error {
	return q.exec(ctx, `UPDATE landings SET pull = $3, news = news + 1 WHERE repo = $1 AND pull = 0
		AND seq = (SELECT min(seq) FROM landings WHERE repo = $1 AND tip = $2)`, repo, commit, pull)
}

// AddNews asks for a landing to be announced again. A negative n says that so much news has been.
func (q Queries) AddNews(ctx context.Context, repo string, seq, n int64) error {
	return q.exec(ctx, `UPDATE landings SET news = news + $3 WHERE repo = $1 AND seq = $2`, repo, seq, n)
}

func (q Queries) landings(ctx context.Context, where string, args ...any) ([]Landing, error) {
	return scan(ctx, q, func(l *Landing) []any { return []any{document[Landing]{l}, &l.Pull, &l.News} },
		`SELECT data, pull, news FROM landings WHERE repo = $1 AND `+where, args...)
}

// Landing returns one landing, which is the zero one if it is not known.
func (q Queries) Landing(ctx context.Context, repo string, seq int64) (Landing, error) {
	return first(q.landings(ctx, `seq = $2`, repo, seq))
}

// LandingsOf lists a pull request's merge and commands, oldest first.
func (q Queries) LandingsOf(ctx context.Context, repo string, pull int) ([]Landing, error) {
	return q.landings(ctx, `pull = $2 ORDER BY seq`, repo, pull)
}

// LandingAt returns the push that led to a commit, given by its first hexadecimal digits.
func (q Queries) LandingAt(ctx context.Context, repo, commit string) (Landing, error) {
	return first(q.landings(ctx, `tip LIKE $2 ORDER BY seq DESC LIMIT 1`, repo, strings.ToLower(commit)+"%"))
}

// LandingsWithNews lists those that are to be announced, oldest first.
func (q Queries) LandingsWithNews(ctx context.Context, repo string) ([]Landing, error) {
	return q.landings(ctx, `news > 0 ORDER BY seq`, repo)
}

// UnfinishedLandings lists those that have unfinished work, oldest first.
func (q Queries) UnfinishedLandings(ctx context.Context, repo string) ([]Landing, error) {
	return q.landings(ctx, `seq IN (SELECT seq FROM work WHERE repo = $1 AND NOT done) ORDER BY seq`, repo)
}
