# All that atmostone knows of other tools. catalog.go explains the keys.
# After a change, run `go test ./internal/config -update`, which rewrites the tables in docs/tools.md.
#
# Each marker label has webhooks that are numbered by its place here, so add new ones after the others.

- name: Kubernetes
  # The prefix is reserved for components. k3s and OpenShift give their administrators the name system:admin.
  users: ["system:*", "!system:admin", "!system:anonymous"]
  countsAs: automation
  sends: its own cleanup, under names that start with `system:`
  request: finalize-node
  answer: admitted
  owners: [apps/StatefulSet]
  markers: [statefulset.kubernetes.io/pod-name]
  finalizers:
    - {name: kubernetes, owner: the namespace controller, job: deletes everything in the namespace}
    - {name: foregroundDeletion, owner: the garbage collector, job: deletes the dependents first}
    - {name: orphan, owner: the garbage collector, job: releases the dependents first}
    - {name: batch.kubernetes.io/job-tracking, owner: the Job controller, job: counts the pod's result}
    - {name: kubernetes.io/pvc-protection, owner: PVC protection, job: waits until no pod uses the PVC}
    - {name: kubernetes.io/pv-protection, owner: PV protection, job: waits until no PVC is bound to the volume}
    - {name: kubernetes.io/pv-controller, owner: the volume controller, job: deletes the disk}
    - {name: external-provisioner.volume.kubernetes.io/finalizer, owner: the CSI provisioner, job: deletes the disk}
    - {name: provisioner.storage.kubernetes.io/cloning-protection, owner: the CSI provisioner, job: is still cloning the PVC}
    - {name: external-attacher/, owner: the CSI attacher, job: detaches the disk}
    - {name: snapshot.storage.kubernetes.io/, owner: the snapshot controller, job: waits for a snapshot}
    - {name: service.kubernetes.io/load-balancer-cleanup, owner: the cloud's service controller, job: deletes the load balancer}

- name: OpenKruise
  owners: [apps.kruise.io/StatefulSet]
  dataOwners: [{resource: statefulsets.apps.kruise.io, kind: StatefulSet}]

- name: CloudNativePG
  accounts: ["cnpg-system:cnpg-manager", "cnpg-system:cnpg-cloudnative-pg"]
  preset: cloudnativepg
  default: true
  trust: [Any]
  sends: a force delete of an overdue replica that a person marked unrecoverable
  request: force-on-silent-node
  answer: admitted
  owners: [postgresql.cnpg.io/Cluster]
  markers: [cnpg.io/podRole=instance]
  dataOwners: [{resource: clusters.postgresql.cnpg.io, kind: Cluster}]
  source:
    - cloudnative-pg/cloudnative-pg internal/controller/cluster_unrecoverable.go
    - cloudnative-pg/charts charts/cloudnative-pg/templates/_helpers.tpl

- name: any pod that you label
  markers: [atmostone.io/guard=true]

- name: "`kubectl cnpg destroy`"
  sends: a delete of an instance's PVCs, as the person
  request: delete-claim
  answer: denied
  note: Acknowledge the data loss on the PVCs first, or pass `--keep-pvc`.
  source: [cloudnative-pg/cloudnative-pg internal/cmd/plugin/destroy/destroy.go]

- name: Strimzi
  accounts: ["kafka:strimzi-cluster-operator"]
  sends: ordinary deletes
  request: delete
  answer: admitted
  scan: {none: it deletes gracefully}
  owners: [core.strimzi.io/StrimziPodSet]
  markers: [strimzi.io/pod-name]
  dataOwners:
    - {resource: kafkas.kafka.strimzi.io, kind: Kafka}
    - {resource: kafkanodepools.kafka.strimzi.io, kind: KafkaNodePool}
  source: [strimzi/strimzi-kafka-operator cluster-operator/src/main/java/io/strimzi/operator/cluster/model/PersistentVolumeClaimUtils.java]

- name: KubeBlocks
  accounts: ["kb-system:kubeblocks"]
  preset: kubeblocks
  trust: [Any]
  sends: a force delete for a forced rebuild, whatever the node's state
  request: force-on-silent-node
  answer: denied
  owners: [workloads.kubeblocks.io/InstanceSet, workloads.kubeblocks.io/Instance]
  markers: [apps.kubeblocks.io/pod-name]
  dataOwners:
    # DoNotTerminate does not refuse the request. A later edit of the policy takes the claims, and the guard is not sent that.
    - resource: clusters.apps.kubeblocks.io
      kind: Cluster
      claims: "app.kubernetes.io/instance=${name},apps.kubeblocks.io/pod-name"
      caveat: "With terminationPolicy: DoNotTerminate, they stay until that is changed."
    - {resource: instancesets.workloads.kubeblocks.io, kind: InstanceSet}
  source:
    - apecloud/kubeblocks pkg/operations/rebuild_instance_inplace.go
    - apecloud/kubeblocks pkg/constant/labels.go
    - apecloud/kubeblocks controllers/apps/cluster/transformer_cluster_deletion.go

- name: TiDB Operator v2
  accounts: ["tidb-admin:tidb-operator"]
  sends: deletes with a grace period of at least 1
  request: delete
  answer: admitted
  scan: {none: it deletes gracefully}
  owners: [core.pingcap.com/TiKV, core.pingcap.com/PD, core.pingcap.com/TiFlash]
  # Its scale-in deletes an instance, which is the claim's owner, so only the kinds above those are listed.
  dataOwners:
    - {resource: clusters.core.pingcap.com, kind: Cluster, claims: "pingcap.com/cluster=${name}"}
    - {resource: tikvgroups.core.pingcap.com, kind: TiKVGroup, claims: "pingcap.com/group=${name},pingcap.com/component=tikv"}
    - {resource: pdgroups.core.pingcap.com, kind: PDGroup, claims: "pingcap.com/group=${name},pingcap.com/component=pd"}
    - {resource: tiflashgroups.core.pingcap.com, kind: TiFlashGroup, claims: "pingcap.com/group=${name},pingcap.com/component=tiflash"}
  source:
    - pingcap/tidb-operator pkg/controllers/tikv/tasks/pod.go
    - pingcap/tidb-operator pkg/controllers/tikv/tasks/pvc.go
    - pingcap/tidb-operator api/core/v1alpha1/common_types.go

- name: TiDB Operator v1
  accounts: ["tidb-admin:tidb-controller-manager"]
  trust: [NotReady, Unreachable]
  sends: a force delete in its opt-in failure recovery, with no proof that the machine is off
  request: force-on-silent-node
  answer: denied
  scan: {if: you use its failure recovery}
  source: [pingcap/tidb-operator pkg/manager/member/failure_recovery.go]

- name: Vitess
  accounts: ["default:vitess-operator"]
  sends: ordinary deletes
  request: delete
  answer: admitted
  scan: {none: it deletes gracefully}
  owners: [planetscale.com/VitessShard, planetscale.com/EtcdLockserver]
  dataOwners:
    - {resource: vitessclusters.planetscale.com, kind: VitessCluster, claims: "planetscale.com/cluster=${name}"}
    - {resource: vitessshards.planetscale.com, kind: VitessShard}
    - {resource: etcdlockservers.planetscale.com, kind: EtcdLockserver}
  source: [planetscale/vitess-operator pkg/controller/vitessshard/reconcile_tablets.go]

- name: KubeVirt
  accounts: ["kubevirt:kubevirt-controller"]
  preset: kubevirt
  trust: [Ready]
  sends: a force delete of its own temporary pods
  request: force-on-ready-node
  answer: denied
  note: Its pods are guarded only with the preset.
  scan: {if: its virtual machines should be guarded}
  owners: [kubevirt.io/VirtualMachineInstance]
  ownersNeedPreset: true
  # The label does not make a claim scratch, since CDI copies such labels to a virtual machine's clone.
  dataOwners: [{resource: datavolumes.cdi.kubevirt.io, kind: DataVolume, routineWith: cdi.kubevirt.io/dataImportCron}]
  source:
    - kubevirt/kubevirt pkg/virt-controller/watch/vmi/lifecycle.go
    - kubevirt/containerized-data-importer pkg/controller/datavolume/controller-base.go
    - kubevirt/containerized-data-importer pkg/controller/dataimportcron-controller.go

- name: Elastic (ECK)
  accounts: ["elastic-system:elastic-operator"]
  preset: elastic
  default: true
  trust: [Ready]
  sends: a force delete, to suspend a running pod
  request: force-on-ready-node
  answer: admitted
  dataOwners: [{resource: elasticsearches.elasticsearch.k8s.elastic.co, kind: Elasticsearch}]
  source: [elastic/cloud-on-k8s pkg/controller/elasticsearch/driver/suspend.go, elastic/cloud-on-k8s pkg/controller/elasticsearch/driver/pvc_owner.go]

- name: Crunchy Postgres
  dataOwners: [{resource: postgresclusters.postgres-operator.crunchydata.com, kind: PostgresCluster}]
  source: [CrunchyData/postgres-operator internal/controller/postgrescluster/instance.go]

- name: Zalando Postgres
  dataOwners: [{resource: postgresqls.acid.zalan.do, kind: postgresql, claims: "cluster-name=${name}"}]
  source: [zalando/postgres-operator pkg/cluster/volumes.go]

- name: Percona
  dataOwners:
    - resource: perconaxtradbclusters.pxc.percona.com
      kind: PerconaXtraDBCluster
      claims: "app.kubernetes.io/instance=${name},app.kubernetes.io/name=percona-xtradb-cluster"
      onlyWith: [percona.com/delete-pxc-pvc, delete-pxc-pvc]
    - resource: perconaservermongodbs.psmdb.percona.com
      kind: PerconaServerMongoDB
      claims: "app.kubernetes.io/instance=${name}"
      onlyWith: [percona.com/delete-psmdb-pvc, delete-psmdb-pvc]
    - resource: perconaservermysqls.ps.percona.com
      kind: PerconaServerMySQL
      claims: "app.kubernetes.io/instance=${name}"
      onlyWith: [percona.com/delete-mysql-pvc]
    - resource: perconapgclusters.pgv2.percona.com
      kind: PerconaPGCluster
      claims: "postgres-operator.crunchydata.com/cluster=${name}"
      onlyWith: [percona.com/delete-pvc]
  source:
    - percona/percona-xtradb-cluster-operator pkg/naming/naming.go
    - percona/percona-server-mongodb-operator pkg/controller/perconaservermongodb/finalizers.go
    - percona/percona-server-mysql-operator pkg/naming/naming.go
    - percona/percona-postgresql-operator percona/controller/pgcluster/finalizer.go

- name: RabbitMQ
  dataOwners: [{resource: rabbitmqclusters.rabbitmq.com, kind: RabbitmqCluster}]
  source: [rabbitmq/cluster-operator internal/resource/statefulset.go]

- name: Altinity ClickHouse
  accounts: ["kube-system:clickhouse-operator"]
  deletesClaims: true
  sends: the deletes of a removed replica's PVCs, to which it has copied Helm's annotation
  request: delete-helm-claim
  answer: admitted
  scan: {none: it only cleans up after a replica}
  dataOwners:
    - resource: clickhouseinstallations.clickhouse.altinity.com
      kind: ClickHouseInstallation
      claims: "clickhouse.altinity.com/chi=${name},clickhouse.altinity.com/reclaimPolicy!=Retain"
  source: [Altinity/clickhouse-operator pkg/controller/common/storage/storage-pvc.go]

- name: cass-operator
  dataOwners:
    - resource: cassandradatacenters.cassandra.datastax.com
      kind: CassandraDatacenter
      claims: "cassandra.datastax.com/datacenter=${name}"
      unless: cassandra.datastax.com/delete-pvc=false
  source: [k8ssandra/cass-operator pkg/reconciliation/reconcile_datacenter.go]

- name: medik8s
  accounts:
    - openshift-workload-availability:self-node-remediation-controller-manager
    - openshift-workload-availability:fence-agents-remediation-controller-manager
    - self-node-remediation:self-node-remediation-controller-manager
    - fence-agents-remediation:fence-agents-remediation-controller-manager
  preset: medik8s
  default: true
  trust: [Any]
  sends: a forced collection delete
  request: force-on-silent-node
  answer: admitted
  note: Its fence agents power the machine off first. Self-node remediation only assumes a reboot, once a timer has run out.
  source: [medik8s/self-node-remediation config/default/kustomization.yaml, medik8s/fence-agents-remediation config/default/kustomization.yaml]

- name: OpenShift's machine API
  accounts: ["openshift-machine-api:machine-api-controllers"]
  preset: openshift-machine-api
  default: true
  trust: [Unreachable]
  sends: a force delete on vSphere, after it has powered the machine off
  request: force-on-silent-node
  answer: admitted
  source: [openshift/machine-api-operator pkg/controller/vsphere/machine_scope.go]

- name: Longhorn
  accounts: ["longhorn-system:longhorn-service-account"]
  preset: longhorn
  trust: [NotReady, Unreachable]
  sends: a force delete once a node is down, with no proof that it is off
  request: force-on-silent-node
  answer: denied
  # Once a Volume has gone, it deletes the volume and the claim.
  deletesClaims: true
  storage:
    - {resource: volumes.longhorn.io, kind: Volume, driver: driver.longhorn.io, namespaced: true, version: v1beta2, parts: [replicas.longhorn.io]}
  source:
    - longhorn/longhorn-manager controller/kubernetes_pod_controller.go
    - longhorn/longhorn-manager controller/volume_controller.go
    - longhorn/longhorn-manager controller/uninstall_controller.go

- name: OpenEBS
  storage:
    - {resource: lvmvolumes.local.openebs.io, kind: LVMVolume, driver: local.csi.openebs.io, namespaced: true, version: v1alpha1}
    - {resource: zfsvolumes.zfs.openebs.io, kind: ZFSVolume, driver: zfs.csi.openebs.io, namespaced: true, version: v1}
  source: [openebs/lvm-localpv pkg/mgmt/volume/volume.go, openebs/zfs-localpv pkg/mgmt/volume/volume.go]

- name: TopoLVM
  accounts: ["topolvm-system:topolvm-controller"]
  deletesClaims: true
  sends: the deletes of a deleted Node's claims and LogicalVolumes
  request: delete-helm-claim
  answer: admitted
  scan: {none: it only cleans up after a Node}
  storage:
    - {resource: logicalvolumes.topolvm.io, kind: LogicalVolume, driver: topolvm.io, sparedWith: topolvm.io/pendingdeletion}
    - {resource: logicalvolumes.topolvm.cybozu.com, kind: LogicalVolume, driver: topolvm.cybozu.com, sparedWith: topolvm.cybozu.com/pendingdeletion}
  source: [topolvm/topolvm internal/controller/logicalvolume_controller.go, topolvm/topolvm internal/controller/node_controller.go]

- name: the local static provisioner
  accounts: ["default:local-volume-node-cleanup-controller"]
  deletesClaims: true
  sends: the deletes of a deleted Node's claims
  request: delete-helm-claim
  answer: admitted
  scan: {none: it only cleans up after a Node}
  source: [kubernetes-sigs/sig-storage-local-static-provisioner deployment/kubernetes/example/node-cleanup-controller/rbac.yaml]

- name: Piraeus
  accounts: ["piraeus-datastore:ha-controller"]
  preset: piraeus
  trust: [NotReady, Unreachable]
  sends: a force delete once a node is down, with no proof that it is off
  request: force-on-silent-node
  answer: denied
  source: [piraeusdatastore/piraeus-ha-controller pkg/agent/reconcile_failover.go]

- name: k3s and RKE2
  users: ["system:k3s-supervisor", "system:rke2-supervisor", k3s-cloud-controller-manager, rke2-cloud-controller-manager]
  countsAs: automation
  sends: the removal of its finalizer from every deleted Node
  request: finalize-node
  answer: admitted
  finalizers:
    - {name: wrangler.cattle.io/node, owner: k3s or RKE2, job: removes the node's DNS entry and its password}
    - {name: wrangler.cattle.io/managed-etcd-controller, owner: k3s or RKE2, job: removes the node from etcd}
  source: [k3s-io/k3s pkg/node/controller.go, k3s-io/k3s pkg/daemons/control/deps/deps.go]

- name: RKE1
  users: ["system:node"]
  countsAs: automation
  sends: a kubelet's requests, with one name for every node
  request: finalize-node
  answer: admitted
  source: [rancher/rke pki/constants.go]

- name: EKS, AKS and GKE
  users: ["eks:*", aksService, hcpService, "system:gke-*", "system:pdcsi-controller"]
  countsAs: automation
  sends: Node deletes and finalizer removals
  request: delete-node
  answer: admitted
  finalizers:
    - {name: service.k8s.aws/resources, owner: the AWS Load Balancer Controller, job: deletes the load balancer}
    - {name: ingress.k8s.aws/resources, owner: the AWS Load Balancer Controller, job: deletes the load balancer}
    - {name: elbv2.k8s.aws/resources, owner: the AWS Load Balancer Controller, job: deregisters the targets}
    - {name: networking.gke.io/ingress-finalizer-, owner: GKE's ingress controller, job: deletes the load balancer}
    - {name: gke.networking.io/l4-, owner: GKE's service controller, job: deletes the load balancer}

- name: Rancher
  users: [u-abcdefghij]
  sends: evictions with a grace period of 0 in an upgrade's drain, unless `gracePeriod` is set
  request: force-evict
  answer: denied
  note: See [the recipe](#rancher).
  scan: {accounts: [cattle], optional: "gracePeriod: -1 in both drain options of the cluster's upgradeStrategy"}
  source: [rancher/rancher pkg/controllers/capr/machinedrain/machinedrain.go]

- name: Cluster API
  users: [kubernetes-admin]
  needs: automation
  sends: a Node delete with stateful pods still on it, which it gives up after 10 seconds
  request: delete-node
  answer: denied
  note: See [the recipe](#cluster-api).
  # Rancher uses Cluster API too, under a user of its own.
  scan: {nodeAnnotation: cluster.x-k8s.io/machine, unless: Rancher, accounts: [capi-manager], optional: "extraAutomation: [kubernetes-admin], in each workload cluster"}
  source: [kubernetes-sigs/cluster-api util/kubeconfig/kubeconfig.go, kubernetes-sigs/cluster-api internal/webhooks/machine.go]

- name: Gardener
  accounts: ["kube-system:machine-controller-manager"]
  trust: [Any]
  sends: a force delete once a drain has timed out
  request: force-on-ready-node
  answer: denied
  note: See [the recipe](#gardener), which also allows hibernation.
  scan: {if: it may force after a drain's timeout}
  source: [gardener/machine-controller-manager pkg/util/provider/drain/drain.go, gardener/gardener pkg/gardenlet/controller/shoot/care/constraints.go]

- name: Karpenter
  accounts: ["kube-system:karpenter"]
  needs: automation
  sends: a delete of a Ready Node, a drain, and the removal of its finalizer
  request: delete-node
  answer: admitted
  finalizers: [{name: karpenter.sh/termination, owner: Karpenter, job: drains the node and terminates its machine, drains: true}]
  source: [kubernetes-sigs/karpenter pkg/controllers/node/termination/controller.go]

- name: AWS node termination handler
  accounts: ["kube-system:aws-node-termination-handler"]
  needs: automation
  sends: the out-of-service taint, while the node may be Ready
  request: taint
  answer: admitted

- name: cluster-autoscaler
  accounts: ["kube-system:cluster-autoscaler"]
  sends: evictions that name the pod's own grace period
  request: evict
  answer: admitted
  note: For a set with a grace period of 0 that is a forced eviction, which is refused while the guard is down.
  scan: {none: it evicts gracefully}
  source: [kubernetes/autoscaler cluster-autoscaler/core/scaledown/actuation/drain.go]

- name: kured
  accounts: ["kube-system:kured"]
  sends: ordinary evictions
  request: evict
  answer: admitted
  scan: {none: it evicts gracefully}
  source: [kubereboot/kured kured-rbac.yaml]

- name: descheduler
  accounts: ["kube-system:descheduler-sa"]
  sends: ordinary evictions
  request: evict
  answer: admitted
  scan: {accounts: ["descheduler*"], none: it evicts gracefully}
  source: [kubernetes-sigs/descheduler kubernetes/base/rbac.yaml]

- name: virtual-kubelet
  accounts: ["virtual-kubelet:virtual-kubelet"]
  trust: [Any]
  sends: a force delete at the end of every pod's life
  request: force-on-ready-node
  answer: denied
  scan: {accounts: ["*virtual-kubelet*"], if: it runs members}
  source: [virtual-kubelet/virtual-kubelet node/pod.go]

- name: vcluster
  accounts: ["team-a:vc-team-a"]
  trust: [Any]
  sends: its tenants' force deletes, under its own account
  note: Then run the guard inside the virtual cluster too.
  request: force-on-ready-node
  answer: denied
  # Its second account is for the pods that it runs.
  scan: {accounts: ["vc-*", "!vc-workload-*"], if: it runs members}
  source: [loft-sh/vcluster pkg/controllers/resources/pods/syncer.go]

- name: Chaos Mesh
  accounts: ["chaos-mesh:chaos-controller-manager"]
  sends: a force delete for a pod-kill
  request: force-on-ready-node
  answer: denied
  note: "Set `gracePeriod: 1` in the PodChaos, or label its namespace `atmostone.io/mode.force-delete=warn`."
  scan: {optional: "gracePeriod: 1 in each pod-kill, or the label atmostone.io/mode=warn on the namespace"}
  source: [chaos-mesh/chaos-mesh controllers/chaosimpl/podchaos/podkill/impl.go]

- name: JupyterHub's chart
  sends: the StatefulSet `user-placeholder`, with a grace period of 0 that no value changes
  request: create-zero-grace-set
  answer: denied
  note: Label its namespace `atmostone.io/mode.zero-grace=warn`.
  source: [jupyterhub/zero-to-jupyterhub-k8s jupyterhub/templates/scheduling/user-placeholder/statefulset.yaml]

- name: Argo CD
  accounts: ["argocd:argocd-server", "openshift-gitops:openshift-gitops-argocd-server"]
  countsAs: person
  sends: what a person clicks, such as its Force button
  request: delete-claim
  answer: denied
  scan: {accounts: ["*argocd-server"]}
  source: [argoproj/argo-cd server/application/application.go]

- name: Argo CD on a remote cluster
  accounts: ["kube-system:argocd-manager"]
  sends: its syncs and its Delete button, under one account
  request: delete-claim
  answer: admitted
  deploys: true
  note: The disk goes to [the trash](trash.md), and a protected PVC is refused.
  scan: {optional: "the label atmostone.io/protect=true on each namespace with data, since its Delete button counts as automation"}
  source: [argoproj/argo-cd util/clusterauth/clusterauth.go]

- name: Argo CD's syncs
  accounts: ["argocd:argocd-application-controller"]
  deploys: true
  sends: the delete of whatever has left Git
  request: delete-protected-claim
  answer: denied
  note: That is for a protected PVC. Any other is admitted, and its disk goes to the trash.

- name: Flux
  accounts: ["flux-system:kustomize-controller", "flux-system:helm-controller"]
  deploys: true
  sends: the delete of whatever has left Git
  request: delete-protected-claim
  answer: denied
  note: That is for a protected PVC. Any other is admitted, and its disk goes to the trash.

- name: CI accounts
  accounts: ["ci:deployer"]
  sends: whatever a pipeline runs
  request: delete-claim
  answer: admitted
  note: They count as automation. To have them judged as people, list them under `extraPeople`.
  needs: person
  scan: {accounts: [ci, "ci-*", "*-ci", "*deployer", "*jenkins*", "*gitlab-runner*", "*github-actions*"], if: its pipelines should be judged as a person is}

- name: Kubernetes Dashboard
  accounts: ["kubernetes-dashboard:*"]
  countsAs: person
  sends: what a person clicks
  request: delete-claim
  answer: denied
  scan: {accounts: [kubernetes-dashboard]}
  source: [kubernetes/dashboard modules/common/client/verber.go]

- name: Headlamp
  accounts: ["kube-system:headlamp*"]
  countsAs: person
  sends: what a person clicks, such as a force delete
  request: delete-claim
  answer: denied
  source: [kubernetes-sigs/headlamp frontend/src/lib/k8s/KubeObject.ts]

- name: OpenShift's API server
  accounts: ["openshift-apiserver:openshift-apiserver-sa"]
  countsAs: person
  sends: a person's `oc delete project`, under its own account
  request: delete-namespace
  answer: denied
  note: So a pipeline's `oc delete project` is refused too. Its `oc delete namespace` is not.
  source: [openshift/openshift-apiserver pkg/project/apiserver/registry/project/proxy/proxy.go]

- name: Linode (LKE)
  accounts: ["kube-system:lke-admin"]
  countsAs: person
  sends: whatever is done with the cluster's kubeconfig
  request: delete-namespace
  answer: denied

- name: k9s and Freelens
  sends: a force delete as the person; Freelens first empties the finalizers
  request: force-on-silent-node
  answer: denied

- name: Velero
  accounts: ["velero:velero"]
  sends: a restored pod, with its annotations
  request: force-after-restore
  answer: denied
  note: The restored acknowledgement does not count.
  scan: {accounts: ["velero*"], none: a restored acknowledgement does not count}
  source: [vmware-tanzu/velero pkg/install/resources.go, vmware-tanzu/velero pkg/exposer/csi_snapshot.go]
  # Its data movers set the policy to Delete, and then delete their claims.
  scratch: {owners: [velero.io/DataUpload, velero.io/DataDownload]}

- name: Tekton
  # The claims of its affinity assistant, which is a StatefulSet, have only the label.
  scratch: {owners: [tekton.dev/PipelineRun, tekton.dev/TaskRun], labels: [tekton.dev/pipelineRun]}
  source: [tektoncd/pipeline pkg/reconciler/pipelinerun/affinity_assistant.go]

- name: Argo Workflows
  scratch: {owners: [argoproj.io/Workflow]}
  source: [argoproj/argo-workflows workflow/controller/operator.go]

- name: VolSync
  # Its other claims can be real data.
  scratch: {labels: [volsync.backube/cleanup]}
