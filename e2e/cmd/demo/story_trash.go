package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
)

const shop = `---
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk-1}, spec: {
  capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], persistentVolumeReclaimPolicy: Delete, hostPath: {path: %q}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: orders}, spec: {
  accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: ci},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, namespace: ci, name: deployer}]}
`

const ordersFile, orders = "orders.csv", "1041,two bicycles,paid\n"

func (s story) deleteByHand(ctx context.Context) error {
	// The controller manager really deletes such a folder, if its path holds "/tmp/".
	folder := filepath.Join(s.cluster.Dir, "tmp", "disk-1")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, ordersFile), []byte(orders), 0o600); err != nil {
		return err
	}
	if _, err := s.cluster.Apply(ctx, fmt.Sprintf(shop, folder)); err != nil {
		return err
	}
	if _, err := s.cluster.Kubectl(ctx, "-n", "shop", "wait", "pvc/orders", "--for=jsonpath={.status.phase}=Bound", "--timeout=3m"); err != nil {
		return err
	}
	if err := s.readOrders(ctx); err != nil {
		return err
	}
	return s.isRefused(ctx, "kubectl delete namespace shop", "1 PVC", "ack-data-loss-risk=true")
}

func (s story) deleteByPipeline(ctx context.Context) error {
	if err := s.succeeds(ctx, "kubectl delete namespace shop --as=system:serviceaccount:ci:deployer", "deleted"); err != nil {
		return err
	}
	return s.succeeds(ctx, "kubectl atmostone trash", "shop/orders", "disk-1")
}

func (s story) restore(ctx context.Context) error {
	if err := s.succeeds(ctx, "kubectl atmostone restore namespace/shop", "Restored 1 disk"); err != nil {
		return err
	}
	return s.readOrders(ctx)
}

// readOrders goes the way that a pod would, from the claim to the file on its disk.
func (s story) readOrders(ctx context.Context) error {
	if err := s.succeeds(ctx, "kubectl -n shop get pvc -o custom-columns=NAME:.metadata.name,STATUS:.status.phase,VOLUME:.spec.volumeName", "Bound", "disk-1"); err != nil {
		return err
	}
	folder, err := s.cluster.Kubectl(ctx, "get", "pv", "disk-1", "-o", "jsonpath={.spec.hostPath.path}")
	if err != nil {
		return err
	}
	file := filepath.Join(folder, ordersFile)
	s.prompt("cat " + file)
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	s.shell(unstyled, string(text))
	return expect(string(text), []string{orders})
}
