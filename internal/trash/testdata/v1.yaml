# A claim, the volume that it left in the trash, and the claim that restore creates.
claim:
  metadata:
    namespace: db
    name: data-pg-0
    uid: c0
    deletionTimestamp: "2030-01-02T03:00:00Z"
    finalizers: [kubernetes.io/pvc-protection]
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: pg, uid: s0}]
    labels: {app: pg}
    annotations:
      meta.helm.sh/release-name: pg
      pv.kubernetes.io/bind-completed: "yes"
      volume.kubernetes.io/selected-node: n7
      volume.beta.kubernetes.io/storage-provisioner: ebs.csi.aws.com
      ack-data-loss-risk: "true"
      atmostone.io/ack-reason: INC-7
  spec:
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: 8Gi}}
    storageClassName: gp3
    volumeMode: Block
    volumeName: pv-1
    dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: monday}
volume:
  metadata:
    name: pv-1
    uid: v0
    labels: {atmostone.io/trash: "true"}
    annotations:
      atmostone.io/purge-after: "2030-01-09T03:00:05Z"
      atmostone.io/deleted-claim: '{"version":1,"reclaimPolicy":"Delete","claimUID":"c0","volumeUID":"v0","deleted":"2030-01-02T03:00:00Z","acknowledged":true,"namespaceProtected":true,"kind":"PersistentVolumeClaim","apiVersion":"v1","metadata":{"name":"data-pg-0","namespace":"db","labels":{"app":"pg"},"annotations":{"meta.helm.sh/release-name":"pg"}},"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"8Gi"}},"volumeName":"pv-1","storageClassName":"gp3","volumeMode":"Block"}}'
  spec:
    accessModes: [ReadWriteOnce]
    capacity: {storage: 10Gi}
    storageClassName: gp3
    volumeMode: Block
    persistentVolumeReclaimPolicy: Retain
    claimRef: {namespace: db, name: data-pg-0, uid: c0}
    csi: {driver: ebs.csi.aws.com, volumeHandle: vol-0abc}
  status: {phase: Released}
restored:
  metadata: {namespace: db, name: data-pg-0, labels: {app: pg}, annotations: {meta.helm.sh/release-name: pg}}
  spec:
    accessModes: [ReadWriteOnce]
    resources: {requests: {storage: 8Gi}}
    storageClassName: gp3
    volumeMode: Block
    volumeName: pv-1
