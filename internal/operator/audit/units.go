package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/mcpenv/mcpenv/api/v1alpha1"
	"github.com/mcpenv/mcpenv/internal/operator/store"
	"github.com/mcpenv/mcpenv/internal/protocol/auditlog"
	"github.com/mcpenv/mcpenv/internal/run"
)

const (
	// maxResources bounds the addresses of one record. Its units are never cut, because the filter goes by them.
	maxResources     = 5000
	maxAddressLength = 512
	// reportTimeout keeps a store that hangs from holding a controller's worker.
	reportTimeout = 30 * time.Second
)

// errNoReport means that another attempt would not get the report either.
var errNoReport = errors.New("the report is lost")

// WriteRun is Write for the records of a run, with the units and addresses from its reports.
func (l *Log) WriteRun(ctx context.Context, r *v1alpha1.McpRun) error {
	return l.write(ctx, OfRun(r), func(record *auditlog.Record) error {
		for _, round := range roundsOf(record.Kind, r.Status) {
			if err := l.addUnits(ctx, record, store.RunOf(r), round); err != nil {
				return err
			}
		}
		cutResources(record.Units)
		return nil
	})
}

// roundsOf returns the rounds whose units a record of that kind names: those whose apply has begun.
func roundsOf(kind auditlog.Kind, status v1alpha1.McpRunStatus) (rounds []int) {
	if kind == auditlog.Apply {
		return []int{int(status.Job.Round)}
	}
	if kind != auditlog.Result {
		return nil
	}
	last := status.Round - 1
	if job := status.Job; job != nil && job.Stage == v1alpha1.StageApply {
		last = job.Round
	}
	for round := 1; round <= int(last); round++ {
		rounds = append(rounds, round)
	}
	return rounds
}

// addUnits adds the units that the round's approval covers. A lost report does not hold the record up.
func (l *Log) addUnits(ctx context.Context, record *auditlog.Record, of store.Run, round int) error {
	plan, err := l.report(ctx, of, run.Step{Round: round, Stage: run.StagePlan})
	if errors.Is(err, errNoReport) {
		record.UnitsMissing = fmt.Sprintf("the plan's report of round %d is no longer in the store", round)
		return nil
	}
	if err != nil {
		return err
	}
	var applied map[string]run.Unit
	if record.Kind == auditlog.Result {
		applied, err = l.appliedUnits(ctx, of, round)
		if err != nil {
			return err
		}
	}
	for _, planned := range plan.Units {
		if !planned.Pending() {
			continue
		}
		unit := auditlog.Unit{Path: path.Join(plan.Dir, planned.Path), Round: round, Resources: resourcesOf(planned.Diff)}
		if result, reported := applied[planned.Path]; reported {
			unit.Result = string(result.Result)
			unit.Applied = result.Applied
		} else if record.Kind == auditlog.Result {
			unit.Result = auditlog.ResultUnknown
		}
		record.Units = append(record.Units, unit)
	}
	return nil
}

// appliedUnits returns the units of the round's apply by their paths, and none if its pod left no report.
func (l *Log) appliedUnits(ctx context.Context, of store.Run, round int) (map[string]run.Unit, error) {
	units := map[string]run.Unit{}
	report, err := l.report(ctx, of, run.Step{Round: round, Stage: run.StageApply})
	if errors.Is(err, errNoReport) {
		return units, nil
	}
	if err != nil {
		return nil, err
	}
	for _, u := range report.Units {
		units[u.Path] = u
	}
	return units, nil
}

func (l *Log) report(ctx context.Context, of store.Run, step run.Step) (*run.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	var stored bytes.Buffer
	err := l.store.Get(ctx, of.Key(step, run.ReportArtifact), &stored)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrAltered) {
		return nil, errNoReport
	}
	if err != nil {
		return nil, err
	}
	report, err := run.ParseReport(stored.Bytes())
	if err != nil {
		return nil, errNoReport
	}
	return report, nil
}

func resourcesOf(diff *run.Diff) (resources []auditlog.Resource) {
	for _, change := range diff.Resources {
		resources = append(resources, auditlog.Resource{
			Address:   clipAddress(change.Address),
			Actions:   change.Actions,
			MovedFrom: clipAddress(change.MovedFrom),
			Importing: change.Importing,
		})
	}
	return resources
}

func clipAddress(address string) string {
	if clipped := fmt.Sprintf("%.*s", maxAddressLength, address); clipped != address {
		return clipped + "..."
	}
	return address
}

// cutResources gives the units turns at maxResources, so that a large one does not crowd out the others' deletions.
func cutResources(units []auditlog.Unit) {
	kept := make([]int, len(units))
	room := maxResources
	for before := 0; room > 0 && room != before; {
		before = room
		for i, u := range units {
			if room > 0 && kept[i] < len(u.Resources) {
				kept[i]++
				room--
			}
		}
	}
	for i, u := range units {
		units[i].MoreResources = len(u.Resources) - kept[i]
		units[i].Resources = u.Resources[:kept[i]]
	}
}
