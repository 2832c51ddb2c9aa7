package policy_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"atmostone.io/atmostone/policy"
)

// Each claim is as the tool's source makes it. The namespace is protected.
func TestNoToolIsRefusedItsRoutineDeleteOfAClaim(t *testing.T) {
	const scratch, trashed = "nothing", "admit disk_deleted as automation"
	of := func(apiVersion, kind string) *corev1.PersistentVolumeClaim {
		return ownedBy(claim(), custom(apiVersion, kind))
	}
	ofPod := func(name, podName string) *corev1.PersistentVolumeClaim {
		return ownedBy(claim(func(c *corev1.PersistentVolumeClaim) { c.Name = name }), pod(func(p *corev1.Pod) { p.Name = podName }))
	}
	var rows []row
	for _, tool := range []struct {
		name, account string
		claim         *corev1.PersistentVolumeClaim
		want          string
	}{
		{"Tekton", "", of("tekton.dev/v1", "PipelineRun"), scratch},
		{"Tekton's affinity assistant", "", labelled(claim(), "tekton.dev/pipelineRun", "build"), scratch},
		{"Argo Workflows", "", of("argoproj.io/v1alpha1", "Workflow"), scratch},
		{"Velero's backup", "", of("velero.io/v2alpha1", "DataUpload"), scratch},
		{"Velero's restore", "", of("velero.io/v2alpha1", "DataDownload"), scratch},
		{"VolSync", "", labelled(claim(), "volsync.backube/cleanup", "uid"), scratch},
		{"Spark", "", ofPod("job-exec-1-pvc-0", "job-exec-1"), scratch},
		{"Jenkins", "", ofPod("pvc-workspace-agent-x7k2p", "agent-x7k2p"), scratch},
		{"CDI's scratch space", "", ofPod("image-scratch", "importer-image"), scratch},
		{"a populator's helper", "", claim(func(c *corev1.PersistentVolumeClaim) { c.Name, c.UID = "prime", "prime-uid" }), trashed},
		{"a bare claim, as of ECK, Strimzi, Scylla, Percona, Rook and JupyterHub", "", claim(), trashed},
		{"Strimzi with deleteClaim", "", of("kafka.strimzi.io/v1beta2", "KafkaNodePool"), trashed},
		{"KubeBlocks", "", of("workloads.kubeblocks.io/v1", "Instance"), trashed},
		{"vcluster, for a tenant's Helm release", "", ownedBy(claim(ofHelm), custom("v1", "Service")), trashed},
		{"the local static provisioner", "default:local-volume-node-cleanup-controller", claim(ofHelm), trashed},
		{"Altinity, which copies Helm's annotation", "kube-system:clickhouse-operator", claim(ofHelm), trashed},
		{"TopoLVM", "topolvm-system:topolvm-controller", claim(ofHelm), trashed},
		{"Longhorn", "longhorn-system:longhorn-service-account", claim(ofHelm), trashed},
	} {
		user := controller
		if tool.account != "" {
			user = policy.AccountPrefix + tool.account
		}
		rows = append(rows, row{tool.name, protecting(volume(), set(), pod()), by(user, remove(tool.claim)), tool.want})
	}
	checkRows(t, defaults(), rows)
}

func TestADataOwnerThatKeepsItsClaimsOrGoesRoutinely(t *testing.T) {
	const denied = "deny owner_deleted or warn"
	cassandra := func(deletePVC string) *metav1.PartialObjectMetadata {
		return edit(custom("cassandra.datastax.com/v1beta1", "CassandraDatacenter"), func(o *metav1.PartialObjectMetadata) {
			o.Annotations = map[string]string{"cassandra.datastax.com/delete-pvc": deletePVC}
		})
	}
	ofCassandra := protecting(volume(), labelled(claim(), "cassandra.datastax.com/datacenter", "pg"))
	dataVolume := func() *metav1.PartialObjectMetadata { return custom("cdi.kubevirt.io/v1beta1", "DataVolume") }
	imported, ofCDI := labelled(dataVolume(), "cdi.kubevirt.io/dataImportCron", "fedora"), protecting(volume(), ownedBy(claim(), dataVolume()))
	clickHouse := custom("clickhouse.altinity.com/v1", "ClickHouseInstallation")
	ofAltinity := func(reclaim string) world {
		return protecting(volume(), labelled(labelled(claim(), "clickhouse.altinity.com/chi", "pg"), "clickhouse.altinity.com/reclaimPolicy", reclaim))
	}
	ofTiKV := protecting(volume(), labelled(labelled(claim(), "pingcap.com/group", "pg"), "pingcap.com/component", "tikv"))
	checkRows(t, defaults(), []row{
		{"cass-operator", ofCassandra, remove(cassandra("true")), denied},
		{"cass-operator, told to keep them", ofCassandra, remove(cassandra("false")), "nothing"},
		{"the same, its CRD", ofCassandra.and(cassandra("false")), remove(crd("cassandradatacenters.cassandra.datastax.com")), "nothing"},
		{"a DataVolume", ofCDI, by(controller, remove(dataVolume())), denied},
		{"a DataImportCron's old one", ofCDI, by(controller, remove(imported)), "nothing"},
		{"the same, by a person", ofCDI, remove(imported), denied},
		{"Altinity's claims, which have no owner", ofAltinity("Delete"), remove(clickHouse), denied},
		{"the same, with its policy Retain", ofAltinity("Retain"), remove(clickHouse), "nothing"},
		{"a TiKVGroup", ofTiKV, remove(custom("core.pingcap.com/v1alpha1", "TiKVGroup")), denied},
		{"a PDGroup of the same name", ofTiKV, remove(custom("core.pingcap.com/v1alpha1", "PDGroup")), "nothing"},
	})

	its := labelled(labelled(claim(), "app.kubernetes.io/instance", "pg"), "apps.kubeblocks.io/pod-name", "pg-0")
	text := protecting(volume(), its).decide(defaults(), remove(custom("apps.kubeblocks.io/v1", "Cluster"))).Runbook.String()
	if !strings.Contains(text, "may also delete the disk of 1 PVC") || !strings.Contains(text, "DoNotTerminate") {
		t.Errorf("KubeBlocks may keep the claims, and the denial says:\n%s", text)
	}
}

func TestOnGKEAutopilotNodesAndVolumesAreNotJudged(t *testing.T) {
	autopilot := defaults()
	autopilot.GKEAutopilot = true
	w := onSilent.and(pod(), claim(), volume())
	checkRows(t, autopilot, []row{
		{"a Node", w, remove(silentNode()), "nothing"},
		{"a volume", w, remove(volume()), "nothing"},
		{"a pod", w, force(pod()), "deny forced or warn"},
		{"a claim", w, remove(claim()), "deny disk_deleted or warn"},
	})
}

func TestOnlyAPodWithAClaimIsSaidToShareData(t *testing.T) {
	diskless := func(p *corev1.Pod) { p.Spec.Volumes = nil }
	for name, request := range map[string]policy.Request{
		"a set":       create(set(templateZero, func(s *appsv1.StatefulSet) { s.Spec.VolumeClaimTemplates = nil })),
		"a pod":       create(pod(specZero, diskless)),
		"a force":     force(pod(diskless)),
		"a finalizer": update(pod(diskless, held, terminating(0, 0)), pod(diskless, terminating(0, 0))),
	} {
		if text := onSilent.decideTwice(t, defaults(), request).Runbook.String(); !strings.Contains(text, "while the first still runs") {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}
