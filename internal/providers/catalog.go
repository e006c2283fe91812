// Package providers says which resource types exist and how each is written.
package providers

// Kind tells a resource from the data source of the same type.
type Kind string

// The kinds of entry.
const (
	Resource   Kind = "resource"
	DataSource Kind = "dataSource"
)

// DataBarrel is the barrel of every data source.
const DataBarrel = "data"

// Entry is one type that a catalog knows.
type Entry struct {
	// Type is the Terraform type, such as google_pubsub_topic.
	Type string
	Kind Kind
	// Barrel is the group that it is listed under, such as pubsub.
	Barrel string
	// Summary is one sentence, or empty.
	Summary string
	// ClassName is empty in a dialect without classes.
	ClassName string
}

// Description says how to write an entry.
type Description struct {
	Signature   string
	NestedTypes []string
	// SensitiveFields are dotted snake_case paths.
	SensitiveFields []string
	DocComment      string
}

// Catalog is a source of types: TerraDart's packages, or providers' schemas.
// It is safe for concurrent use, and callers change nothing that it returns.
type Catalog interface {
	// Entries are sorted by type, then with the resource first.
	Entries() []Entry
	// Describe takes one of Entries.
	Describe(Entry) (Description, error)
	// Express gives a quickstart's module in the catalog's dialect.
	Express(Quickstart) (code string, err error)
}

// Quickstart is a small, whole module for a common task.
type Quickstart struct {
	Scenario    string
	Description string
	// Module is the text of its main.tf.
	Module string
}
