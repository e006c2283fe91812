package broker

import (
	"github.com/prometheus/client_golang/prometheus"
)

// Calls counts what beginCall admits. It has no label for the tool, whose name is the caller's text.
var Calls = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "mcpenv_calls_total",
	Help: "The calls that servers have begun.",
}, []string{"namespace", "environment"})

// Failures counts the requests that the broker could not serve.
var Failures = prometheus.NewCounterVec(prometheus.CounterOpts{
	Name: "mcpenv_broker_failures_total",
	Help: "The requests of pods that failed in the store or at the API server.",
}, []string{"route"})
