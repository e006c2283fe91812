package broker_test

import (
	"testing"

	"github.com/mcpenv/mcpenv/internal/test/operatortest"
)

func TestMain(m *testing.M) { operatortest.Main(m) }
