package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// nobody is who runs PostgreSQL in place of root, whom it refuses.
const nobody = 65534

// Postgres is a real PostgreSQL server.
type Postgres struct {
	dir, bin, address, password string
	process                     *Process
}

// StartPostgres starts a server with no databases of its own. NewDatabase adds them.
func StartPostgres(ctx context.Context) (_ *Postgres, err error) {
	program, err := Program("postgres")
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	if err != nil {
		return nil, err
	}
	p := &Postgres{bin: filepath.Dir(program), password: rand.Text()}
	if p.address, err = FreeAddress(); err != nil {
		return nil, err
	}
	if p.dir, err = os.MkdirTemp("", "slipway-postgres-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.Stop()
		}
	}()
	if os.Geteuid() == 0 {
		if err := os.Chown(p.dir, nobody, nobody); err != nil {
			return nil, err
		}
	}
	if err := os.WriteFile(filepath.Join(p.dir, "password"), []byte(p.password), 0o644); err != nil {
		return nil, err
	}
	initdb := p.command("initdb", "--pgdata=data", "--username=slipway", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb, which under root runs as nobody: %w\n%s", err, out)
	}
	return p, p.start(ctx)
}

func (p *Postgres) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), args...)
	cmd.Dir, cmd.Env = p.dir, []string{"HOME=" + p.dir, "LC_ALL=C", "TZ=GMT"}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (p *Postgres) start(ctx context.Context) (err error) {
	host, port, _ := net.SplitHostPort(p.address)
	cmd := p.command("postgres", "-D", "data", "-h", host, "-p", port, "-c", "unix_socket_directories=", "-c", "max_connections=200")
	process, err := Start(cmd, filepath.Join(p.dir, "postgres.log"))
	if err != nil {
		return err
	}
	p.process = process
	return process.Await(ctx, func(ctx context.Context) error { return p.exec(ctx, "SELECT 1") })
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://slipway:%s@%s/%s?sslmode=disable", p.password, p.address, database)
}

func (p *Postgres) exec(ctx context.Context, statement string) error {
	connection, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	_, err = connection.Exec(ctx, statement)
	return errors.Join(err, connection.Close(ctx))
}

// NewDatabase makes an empty database and returns its URL.
func (p *Postgres) NewDatabase(ctx context.Context) (string, error) {
	name := "d" + strings.ToLower(rand.Text())
	return p.url(name), p.exec(ctx, "CREATE DATABASE "+name)
}

// Log returns what the server has printed.
func (p *Postgres) Log() string { return p.process.Log() }

// Restart ends the server as a crash would, and waits until it has recovered.
func (p *Postgres) Restart(ctx context.Context) error {
	p.halt()
	return p.start(ctx)
}

// Stop ends the server and removes its files.
func (p *Postgres) Stop() {
	p.halt()
	_ = os.RemoveAll(p.dir) // a temporary directory
}

// halt skips the checkpoint. SIGKILL would too, but leave shared memory behind.
func (p *Postgres) halt() {
	if p.process != nil && p.process.Signal(syscall.SIGQUIT) == nil {
		p.process.Wait()
	}
}
