# An ordinary application's pod, without its name, owner and node.
metadata:
  namespace: default
  labels:
    app.kubernetes.io/name: orders
    app.kubernetes.io/instance: orders-production
    app.kubernetes.io/version: 4.12.1
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/port: "9090"
spec:
  securityContext: {runAsNonRoot: true, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: orders
      image: localhost/orders:4.12.1
      args: [--config=/etc/orders/config.yaml, --listen=:8080]
      ports:
        - {name: http, containerPort: 8080}
        - {name: metrics, containerPort: 9090}
      env:
        - {name: LOG_LEVEL, value: info}
        - {name: POOL_SIZE, value: "20"}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: PASSWORD, valueFrom: {secretKeyRef: {name: orders, key: password}}}
      resources:
        requests: {cpu: 250m, memory: 512Mi}
        limits: {memory: 1Gi}
      readinessProbe: {httpGet: {path: /readyz, port: http}}
      livenessProbe: {httpGet: {path: /healthz, port: http}}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      volumeMounts:
        - {name: config, mountPath: /etc/orders, readOnly: true}
        - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
  volumes:
    - {name: config, configMap: {name: orders}}
    - name: token
      projected:
        sources:
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
