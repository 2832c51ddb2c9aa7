# A cloud node, without its name and its Ready condition. It must have no address: the witness would dial it.
metadata:
  labels:
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: m6i.2xlarge
    topology.kubernetes.io/region: eu-west-1
    topology.kubernetes.io/zone: eu-west-1a
  annotations:
    node.alpha.kubernetes.io/ttl: "0"
    volumes.kubernetes.io/controller-managed-attach-detach: "true"
spec:
  providerID: aws:///eu-west-1a/i-0abc
status:
  capacity: {cpu: "8", memory: 32Gi, ephemeral-storage: 100Gi, pods: "110"}
  allocatable: {cpu: 7910m, memory: 30Gi, ephemeral-storage: 90Gi, pods: "110"}
  conditions:
    - {type: MemoryPressure, status: "False", reason: KubeletHasSufficientMemory, message: kubelet has sufficient memory available}
    - {type: DiskPressure, status: "False", reason: KubeletHasNoDiskPressure, message: kubelet has no disk pressure}
    - {type: PIDPressure, status: "False", reason: KubeletHasSufficientPID, message: kubelet has sufficient PID available}
  nodeInfo:
    architecture: amd64
    operatingSystem: linux
    kernelVersion: 6.12.0
    containerRuntimeVersion: containerd://2.1.4
    kubeletVersion: v1.34.3
  images:
    - {names: [localhost/orders:4.12.1], sizeBytes: 81234567}
    - {names: [localhost/orders:4.12.0], sizeBytes: 81230001}
    - {names: [localhost/postgres:17.6], sizeBytes: 156789012}
    - {names: [localhost/csi-driver:1.48.0], sizeBytes: 34567890}
    - {names: [localhost/kube-proxy:1.34.3], sizeBytes: 25987654}
    - {names: [localhost/node-exporter:1.9.1], sizeBytes: 12345678}
    - {names: [localhost/pause:3.10], sizeBytes: 320368}
