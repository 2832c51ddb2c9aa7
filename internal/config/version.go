package config

import "runtime/debug"

// release is set by the linker in a release build.
var release string

// Version returns the release, or else the module version that Go recorded,
// which names the commit of a build from a checkout.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
