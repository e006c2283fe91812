package providers

import "embed"

//go:embed quickstarts/*.tf
var quickstartModules embed.FS

// Quickstarts lists the scenarios, sorted by name. Their modules use the google provider.
func Quickstarts() []Quickstart {
	quickstarts := []Quickstart{
		{Scenario: "cloud-run-webhook", Description: "A Cloud Run service that anyone may call, running as a service account of its own."},
		{Scenario: "data-pipeline", Description: "A Pub/Sub topic whose messages are written to a partitioned BigQuery table, with a topic for those that fail."},
		{Scenario: "firestore-seeded-data", Description: "A Firestore database with an index, daily backups and a first document."},
		{Scenario: "lb-stack", Description: "A global HTTPS load balancer with a managed certificate, in front of a Cloud Run service."},
	}
	for i, quickstart := range quickstarts {
		module, _ := quickstartModules.ReadFile("quickstarts/" + quickstart.Scenario + ".tf") // a test finds one that is missing
		quickstarts[i].Module = string(module)
	}
	return quickstarts
}
