// Package metrics defines what the server exposes to Prometheus. Anyone who can reach the server
// can read it, so labels hold only names from the server's file, and none of a repository.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics are one server's. They are safe for concurrent use.
type Metrics struct {
	// Comment is by stage, Rollouts by cluster and result, JobFailures by job, and RateLimit by forge.
	Comment               *prometheus.HistogramVec
	Rollouts, JobFailures *prometheus.CounterVec
	RateLimit             *prometheus.GaugeVec

	webhooks *prometheus.CounterVec
	registry *prometheus.Registry
}

// New returns metrics with nothing counted.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		registry: registry,
		Comment: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "slipway_comment_seconds", Help: "Time from a push's webhook to its plan's comment, by stage and in total.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300},
		}, []string{"stage"}),
		RateLimit: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "slipway_forge_rate_limit_remaining", Help: "Requests that the forge last said are left.",
		}, []string{"forge"}),
		Rollouts:    counter("slipway_rollouts_total", "Times that a target's rollout was done, failed or was held.", "cluster", "result"),
		JobFailures: counter("slipway_job_failures_total", "Runs of a job that ended in an error.", "job_kind"),
		webhooks:    counter("slipway_webhooks_total", "Webhooks, by the code of their answer.", "code"),
	}
}

// CountWebhooks counts a handler's answers.
func (m *Metrics) CountWebhooks(handler http.HandlerFunc) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.webhooks, handler)
}

// Handler serves the metrics. A gauge that cannot be read is left out.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: 4})
}

// Gauge adds a gauge with one label, whose values are read at each scrape.
func (m *Metrics) Gauge(name, help, label string, read func(context.Context) (map[string]int, error)) {
	m.registry.MustRegister(gauge{prometheus.NewDesc(name, help, []string{label}, nil), read})
}

type gauge struct {
	desc *prometheus.Desc
	read func(context.Context) (map[string]int, error)
}

func (g gauge) Describe(out chan<- *prometheus.Desc) { out <- g.desc }

func (g gauge) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	values, err := g.read(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(g.desc, err)
		return
	}
	for label, value := range values {
		out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, float64(value), label)
	}
}
