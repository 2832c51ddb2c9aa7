apiVersion: v2
name: atmostone
description: An admission webhook that refuses dangerous deletes, and keeps deleted disks in a trash
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.30.0-0"
keywords: [admission, statefulset, split-brain]
annotations:
  artifacthub.io/license: Apache-2.0
