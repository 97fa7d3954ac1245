# Three writers and a spare behind HAProxy, for Kubernetes 1.30 or newer.
# Set the image, and make the Secret `tabwatch` and the ConfigMap `tabwatch-proxy` as docs/deploy.md says.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tabwatch-writer
spec:
  # Each needs a Service, and a REPLICA_ setting of the proxy.
  replicas: 4
  serviceName: tabwatch-writer
  podManagementPolicy: Parallel
  # An update stops one pod at a time, and the spare takes its shards.
  updateStrategy: { type: RollingUpdate }
  # The tabs of one move are back before the next.
  minReadySeconds: 10
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: tabwatch-writer
  template:
    metadata:
      labels: *labels
    spec:
      # Up to 50 s for its shards to move, and 5 s for the drain. There is no preStop, since HAProxy checks each pod itself.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: *labels }
      containers:
        - name: tabwatch
          image: example.com/tabwatch:0.1.0
          ports:
            - { name: http, containerPort: 7420 }
          # Any other setting can go in the Secret too.
          envFrom:
            - secretRef: { name: tabwatch }
          env:
            # Named outright, so that no pod starts without them.
            - name: DATABASE_URL
              valueFrom: { secretKeyRef: { name: tabwatch, key: DATABASE_URL } }
            - name: TABWATCH_ADMIN_KEY
              valueFrom: { secretKeyRef: { name: tabwatch, key: TABWATCH_ADMIN_KEY } }
            - name: TABWATCH_PUBLIC_URL
              valueFrom: { secretKeyRef: { name: tabwatch, key: TABWATCH_PUBLIC_URL } }
            - { name: TABWATCH_WRITERS, value: "3" }
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            # Where pods have IPv6 addresses, write http://[$(POD_IP)]:7420 and set HOST to "::".
            - name: TABWATCH_ADVERTISE_URL
              value: http://$(POD_IP):7420
          startupProbe:
            httpGet: { path: /api/health/live, port: http }
            periodSeconds: 1
            failureThreshold: 60
          # Not `ready`: the spare never passes that, so an update would wait for ever.
          readinessProbe:
            httpGet: { path: /api/health/serving, port: http }
            periodSeconds: 1
            timeoutSeconds: 2
            failureThreshold: 3
          livenessProbe:
            httpGet: { path: /api/health/live, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          # No CPU limit: a throttled writer is late with its lease and with its verdicts.
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
# A Service for each pod gives HAProxy an address that outlasts the pod, so it never waits for DNS.
apiVersion: v1
kind: Service
metadata:
  name: tabwatch-writer-0
spec:
  selector: { statefulset.kubernetes.io/pod-name: tabwatch-writer-0 }
  publishNotReadyAddresses: true
  ports: [{ name: http, port: 7420, targetPort: http }]
---
apiVersion: v1
kind: Service
metadata:
  name: tabwatch-writer-1
spec:
  selector: { statefulset.kubernetes.io/pod-name: tabwatch-writer-1 }
  publishNotReadyAddresses: true
  ports: [{ name: http, port: 7420, targetPort: http }]
---
apiVersion: v1
kind: Service
metadata:
  name: tabwatch-writer-2
spec:
  selector: { statefulset.kubernetes.io/pod-name: tabwatch-writer-2 }
  publishNotReadyAddresses: true
  ports: [{ name: http, port: 7420, targetPort: http }]
---
apiVersion: v1
kind: Service
metadata:
  name: tabwatch-writer-3
spec:
  selector: { statefulset.kubernetes.io/pod-name: tabwatch-writer-3 }
  publishNotReadyAddresses: true
  ports: [{ name: http, port: 7420, targetPort: http }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tabwatch-writer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tabwatch-writer
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tabwatch-proxy
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: &proxy
      app.kubernetes.io/name: tabwatch-proxy
  template:
    metadata:
      labels: *proxy
    spec:
      terminationGracePeriodSeconds: 15
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        runAsGroup: 99
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: *proxy }
      volumes:
        - { name: config, configMap: { name: tabwatch-proxy } }
      containers:
        - name: haproxy
          image: haproxy:3.2-alpine
          # One proxy can take every tab. Without -n, it sizes itself by the node's limit on open files.
          args: [haproxy, -n, "50000", -f, /usr/local/etc/haproxy/haproxy.cfg]
          ports:
            - { name: http, containerPort: 7420 }
          volumeMounts:
            - { name: config, mountPath: /usr/local/etc/haproxy, readOnly: true }
          env:
            - { name: LISTEN, value: ":7420" }
            # HAProxy's resolver needs whole names. Change cluster.local if your cluster has another domain.
            - name: NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            - { name: REPLICA_1, value: "tabwatch-writer-0.$(NAMESPACE).svc.cluster.local:7420" }
            - { name: REPLICA_2, value: "tabwatch-writer-1.$(NAMESPACE).svc.cluster.local:7420" }
            - { name: REPLICA_3, value: "tabwatch-writer-2.$(NAMESPACE).svc.cluster.local:7420" }
            - { name: REPLICA_4, value: "tabwatch-writer-3.$(NAMESPACE).svc.cluster.local:7420" }
          readinessProbe:
            httpGet: { path: /api/health/serving, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          # Not over HTTP, which would restart the proxy for the replicas' faults.
          livenessProbe:
            tcpSocket: { port: http }
            periodSeconds: 10
          lifecycle:
            # The pod serves on until every node has heard that it is going.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: tabwatch-proxy
spec:
  selector:
    app.kubernetes.io/name: tabwatch-proxy
  ports:
    - { name: http, port: 7420, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tabwatch-proxy
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tabwatch-proxy
