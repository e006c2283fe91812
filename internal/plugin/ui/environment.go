package ui

import (
	"cmp"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/grant"
	"github.com/mcpenv/mcpenv/internal/plugin/review"
)

type environmentView struct {
	*v1alpha1.McpEnvironment
	Ready *metav1.Condition
	// Drift is nil unless the environment checks for it.
	Drift *metav1.Condition
}

func viewOf(env *v1alpha1.McpEnvironment) environmentView {
	unseen := &metav1.Condition{Message: "The operator has not seen it yet"}
	return environmentView{
		McpEnvironment: env,
		Ready:          cmp.Or(meta.FindStatusCondition(env.Status.Conditions, v1alpha1.ConditionReady), unseen),
		Drift:          meta.FindStatusCondition(env.Status.Conditions, v1alpha1.ConditionDrifted),
	}
}

type environmentPage struct {
	environmentView
	history
	// Grants are those in force, the environment's own first.
	Grants []v1alpha1.Grant
}

// environment has what the API server knows. The page then asks for the units, which need the environment's server.
func (s *Server) environment(r *http.Request) (any, error) {
	client := s.clientFor(r)
	env, err := client.Environment(r.Context(), r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	runs, err := client.Inbox(r.Context(), review.Scope{Namespaces: []string{env.Namespace}}, review.Selection{Environment: env.Name})
	if err != nil {
		return nil, err
	}
	grants := append([]v1alpha1.Grant{grant.Own(env)}, grant.Live(env, time.Now())...)
	return environmentPage{environmentView: viewOf(env), history: historyOf(runs), Grants: grants}, nil
}

type unitsPart struct {
	*review.Status
	Namespace string
}

func (s *Server) units(r *http.Request) (any, error) {
	client := s.clientFor(r)
	status, err := client.StatusOf(r.Context(), r.PathValue("name"))
	return unitsPart{Status: status, Namespace: client.Namespace}, err
}
