package functions

import (
	"errors"
	"math/big"
	"net"

	"github.com/apparentlymart/go-cidr/cidr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
)

// cidrSubnetFunc replaces that of go-cty-funcs, which adds at most 32 bits: too few for IPv6.
var cidrSubnetFunc = define(cty.String, func(args []cty.Value) (cty.Value, error) {
	var bits uint8
	var number big.Int
	_, network, err := net.ParseCIDR(args[0].AsString())
	if err := errors.Join(err, gocty.FromCtyValue(args[1], &bits), gocty.FromCtyValue(args[2], &number)); err != nil {
		return cty.NilVal, err
	}
	if !args[1].AsBigFloat().IsInt() {
		return cty.NilVal, errors.New("the number of bits must be whole")
	}
	subnet, err := cidr.SubnetBig(network, int(bits), &number)
	if err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(subnet.String()), nil
}, cty.String, cty.Number, cty.Number)
