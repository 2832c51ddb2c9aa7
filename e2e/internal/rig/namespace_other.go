//go:build !linux

package rig

import (
	"context"
	"errors"
	"net"
	"syscall"
)

// These let the package compile elsewhere, where checkMachine refuses to start a rig.

func (isolation) attributes() *syscall.SysProcAttr { return nil }

func (*namespace) dial(context.Context, string, string) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}
