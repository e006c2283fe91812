package protocol

const (
	// MemoryRequestVariable tells a Job its container's memory request, in bytes.
	MemoryRequestVariable = "MCPENV_MEMORY_REQUEST"
	// DefaultJobMemory is the request of a Job whose environment names no resources.
	// It has room for two units with a large provider.
	DefaultJobMemory = 2 << 30
)
