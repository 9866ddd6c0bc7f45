// Package render turns a directory of an fs.FS into Kubernetes objects.
package render

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type (
	Config struct {
		Workers     int
		Timeout     time.Duration
		MemoryLimit int64
	}
	Pool    struct{}
	Source  struct{}
	Options struct{ LoadOutside bool }
	Inputs  struct {
		Digest string
		Files  []string
	}
	Result struct {
		Objects  []*unstructured.Unstructured
		Warnings []string
	}
	Error struct{ text string }
)

var errUnwritten = errors.New("render: not implemented")

func (e *Error) Error() string       { return e.text }
func Worker()                        {}
func NewPool(Config) *Pool           { return &Pool{} }
func (p *Pool) Warm()                {}
func (p *Pool) Close()               {}
func (p *Pool) Source(fs.FS) *Source { return &Source{} }

func (s *Source) Inputs(context.Context, string, Options) (Inputs, error) {
	return Inputs{}, errUnwritten
}
func (s *Source) Digest(context.Context, string, Options) (string, error) { return "", errUnwritten }
func (s *Source) Build(context.Context, string, Options) (Result, error) {
	return Result{}, errUnwritten
}
func (s *Source) YAML(context.Context, string, Options) ([]byte, error) { return nil, errUnwritten }
func (s *Source) Roots(context.Context) ([]string, error)               { return nil, errUnwritten }
func (s *Source) Renderable(string) (bool, error)                       { return false, errUnwritten }
