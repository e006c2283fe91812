package statelock_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/kube/statelock"
	"github.com/mcpenv/mcpenv/internal/run"
)

func TestALocksHolderIsFoundByItsPod(t *testing.T) {
	runWith := func(name string, status v1alpha1.McpRunStatus) v1alpha1.McpRun {
		return v1alpha1.McpRun{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: status}
	}
	runs := []v1alpha1.McpRun{
		runWith("queued", v1alpha1.McpRunStatus{}),
		runWith("unclaimed", v1alpha1.McpRunStatus{Job: &v1alpha1.RunJob{}}),
		runWith("working", v1alpha1.McpRunStatus{Job: &v1alpha1.RunJob{Pod: "a"}}),
		runWith("reported", v1alpha1.McpRunStatus{Job: &v1alpha1.RunJob{Pod: "b", Reported: true}}),
		runWith("lost", v1alpha1.McpRunStatus{Job: &v1alpha1.RunJob{Pod: "c"}, CompletionTime: &metav1.Time{}}),
	}
	finder := &v1alpha1.McpRun{Spec: v1alpha1.McpRunSpec{WorkingDir: "live"}}
	for who, want := range map[string]v1alpha1.StateLock{
		"mcpenv@a":  {Holder: v1alpha1.HolderRunning, HolderRun: "working"},
		"mcpenv@b":  {Holder: v1alpha1.HolderGone, HolderRun: "reported"},
		"mcpenv@c":  {Holder: v1alpha1.HolderGone, HolderRun: "lost"},
		"mcpenv@ab": {Holder: v1alpha1.HolderUnknown},
		"mcpenv@":   {Holder: v1alpha1.HolderUnknown},
	} {
		report := &run.Report{Units: []run.Unit{
			{Path: "free"},
			{Path: "unsafe", Lock: &run.Lock{ID: "-force", Who: who}},
			{Path: "vpc", Lock: &run.Lock{ID: "id-1", Who: who}},
		}}
		want.Unit, want.ID, want.Who = "live/vpc", "id-1", who
		if diff := cmp.Diff([]v1alpha1.StateLock{want}, statelock.Reported(finder, report, runs)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", who, diff)
		}
	}
}
