//go:build linux

// Command csi-folders is a CSI driver whose disks are folders. Like a cloud's, each has a zone and a name of its own,
// and is attached to one node at a time.
package main

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"log"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

const name, zoneKey = "folders.example.com", "topology.kubernetes.io/zone"

var (
	root   = flag.String("disks", "", "the folder of all disks, each of which has the folder data and, while it is attached, the file node")
	socket = flag.String("socket", "", "where to listen; on a node, in the kubelet's plugins_registry")
	node   = flag.String("node", "", "this node's name")
	zone   = flag.String("zone", "", "this node's zone")
)

func main() {
	flag.Parse()
	listener, err := net.Listen("unix", *socket)
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	csi.RegisterIdentityServer(server, identity{})
	csi.RegisterControllerServer(server, controller{})
	csi.RegisterNodeServer(server, mounter{})
	registration.RegisterRegistrationServer(server, registrar{})
	log.Fatal(server.Serve(listener))
}

// attachedTo returns "" for a disk that is not attached.
func attachedTo(disk string) string {
	node, _ := os.ReadFile(filepath.Join(*root, disk, "node"))
	return string(node)
}

type identity struct {
	csi.UnimplementedIdentityServer
}

func (identity) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: name, VendorVersion: "1"}, nil
}

func (identity) Probe(context.Context, *csi.ProbeRequest) (*csi.ProbeResponse, error) {
	return &csi.ProbeResponse{}, nil
}

func (identity) GetPluginCapabilities(context.Context, *csi.GetPluginCapabilitiesRequest) (*csi.GetPluginCapabilitiesResponse, error) {
	can := func(what csi.PluginCapability_Service_Type) *csi.PluginCapability {
		return &csi.PluginCapability{Type: &csi.PluginCapability_Service_{Service: &csi.PluginCapability_Service{Type: what}}}
	}
	return &csi.GetPluginCapabilitiesResponse{Capabilities: []*csi.PluginCapability{
		can(csi.PluginCapability_Service_CONTROLLER_SERVICE), can(csi.PluginCapability_Service_VOLUME_ACCESSIBILITY_CONSTRAINTS),
	}}, nil
}

type controller struct {
	csi.UnimplementedControllerServer
}

func (controller) ControllerGetCapabilities(
	context.Context, *csi.ControllerGetCapabilitiesRequest,
) (*csi.ControllerGetCapabilitiesResponse, error) {
	can := func(what csi.ControllerServiceCapability_RPC_Type) *csi.ControllerServiceCapability {
		return &csi.ControllerServiceCapability{Type: &csi.ControllerServiceCapability_Rpc{Rpc: &csi.ControllerServiceCapability_RPC{Type: what}}}
	}
	return &csi.ControllerGetCapabilitiesResponse{Capabilities: []*csi.ControllerServiceCapability{
		can(csi.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME), can(csi.ControllerServiceCapability_RPC_PUBLISH_UNPUBLISH_VOLUME),
	}}, nil
}

func (controller) CreateVolume(_ context.Context, r *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	disk := "disk-" + strings.TrimPrefix(r.Name, "pvc-")
	return &csi.CreateVolumeResponse{Volume: &csi.Volume{
		VolumeId: disk, CapacityBytes: r.CapacityRange.RequiredBytes, AccessibleTopology: r.AccessibilityRequirements.Preferred[:1],
	}}, os.MkdirAll(filepath.Join(*root, disk, "data"), 0o755)
}

func (controller) DeleteVolume(_ context.Context, r *csi.DeleteVolumeRequest) (*csi.DeleteVolumeResponse, error) {
	if node := attachedTo(r.VolumeId); node != "" {
		return nil, status.Error(codes.FailedPrecondition, "it is attached to "+node)
	}
	return &csi.DeleteVolumeResponse{}, os.RemoveAll(filepath.Join(*root, r.VolumeId))
}

func (controller) ControllerPublishVolume(
	_ context.Context, r *csi.ControllerPublishVolumeRequest,
) (*csi.ControllerPublishVolumeResponse, error) {
	if node := attachedTo(r.VolumeId); node != "" && node != r.NodeId {
		return nil, status.Error(codes.FailedPrecondition, "it is attached to "+node)
	}
	return &csi.ControllerPublishVolumeResponse{}, os.WriteFile(filepath.Join(*root, r.VolumeId, "node"), []byte(r.NodeId), 0o644)
}

func (controller) ControllerUnpublishVolume(
	_ context.Context, r *csi.ControllerUnpublishVolumeRequest,
) (_ *csi.ControllerUnpublishVolumeResponse, err error) {
	if attachedTo(r.VolumeId) == r.NodeId {
		err = os.Remove(filepath.Join(*root, r.VolumeId, "node"))
	}
	return &csi.ControllerUnpublishVolumeResponse{}, err
}

type mounter struct{ csi.UnimplementedNodeServer }

func (mounter) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	return &csi.NodeGetCapabilitiesResponse{}, nil
}

func (mounter) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{NodeId: *node, AccessibleTopology: &csi.Topology{Segments: map[string]string{zoneKey: *zone}}}, nil
}

func (mounter) NodePublishVolume(_ context.Context, r *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	if attachedTo(r.VolumeId) != *node {
		return nil, status.Error(codes.FailedPrecondition, "it is not attached to "+*node)
	}
	if err := os.Mkdir(r.TargetPath, 0o755); errors.Is(err, fs.ErrExist) { // The kubelet repeats itself.
		return &csi.NodePublishVolumeResponse{}, nil
	}
	return &csi.NodePublishVolumeResponse{}, syscall.Mount(filepath.Join(*root, r.VolumeId, "data"), r.TargetPath, "", syscall.MS_BIND, "")
}

func (mounter) NodeUnpublishVolume(_ context.Context, r *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	_ = syscall.Unmount(r.TargetPath, 0) // If it stays mounted, the folder cannot be removed.
	if err := os.Remove(r.TargetPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return &csi.NodeUnpublishVolumeResponse{}, nil
}

// registrar stands in for the sidecar that tells the kubelet of a driver.
type registrar struct {
	registration.UnimplementedRegistrationServer
}

func (registrar) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.CSIPlugin, Name: name, Endpoint: *socket, SupportedVersions: []string{"1.0.0"}}, nil
}

func (registrar) NotifyRegistrationStatus(
	context.Context, *registration.RegistrationStatus,
) (*registration.RegistrationStatusResponse, error) {
	return &registration.RegistrationStatusResponse{}, nil
}
