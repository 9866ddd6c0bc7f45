// Package sandbox starts real etcd, kube-apiserver, kube-controller-manager, Gitea and PostgreSQL
// on loopback, for the tests and the demo. Nothing in it reads the user's kubeconfig.
package sandbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Root returns the checkout that the working directory is in.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("run this from a checkout of Slipway: %w", os.ErrNotExist)
}

// Program finds a program in the checkout's .tools/bin or on PATH.
func Program(name string) (string, error) {
	if root, err := Root(); err == nil {
		if path, err := exec.LookPath(filepath.Join(root, ".tools", "bin", name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is neither in .tools/bin nor on PATH: run `make tools`", name)
	}
	return path, nil
}

var handedOut sync.Map

// FreeAddress returns a loopback address that nothing listens on, and never the same twice. Its
// port is below those that the system gives out, so that it stays free until the caller uses it.
func FreeAddress() (_ string, err error) {
	for range 100 {
		address := fmt.Sprint("127.0.0.1:", 11000+rand.IntN(19000))
		if _, used := handedOut.LoadOrStore(address, true); used {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", fmt.Errorf("find a free port: %w", err)
}

// Process is a program that runs in the background.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// Start runs cmd in a process group of its own and appends its output to the file log.
// On Linux it dies with the calling process.
func Start(cmd *exec.Cmd, log string) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: log, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // callers read the exit code with Wait
		close(p.done)
	}()
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal to the process alone.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Wait returns the exit code once the process has ended.
func (p *Process) Wait() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Kill ends the process and its group at once.
func (p *Process) Kill() {
	select {
	case <-p.done:
	default:
		_ = syscall.Kill(-p.PID(), syscall.SIGKILL) // fails only if it has just ended
		<-p.done
	}
}

// Log returns what the process has printed.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Await polls ready until it succeeds. If the process ends first, or two minutes pass, the error
// holds the end of its log.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		select {
		case <-p.done:
			return false, os.ErrProcessDone
		default:
			last = ready(ctx)
			return last == nil, nil
		}
	})
	if err != nil {
		log := p.Log()
		return fmt.Errorf("start %s: %w (%v); its log ends:\n%s", filepath.Base(p.cmd.Path), err, last, log[max(0, len(log)-2000):]) //nolint:errorlint // last may be nil
	}
	return nil
}
