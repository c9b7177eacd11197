# Needs the image in a registry of yours, a claim named memprofd-profiles that all replicas can mount, and a token:
#   kubectl create secret generic memprofd-token --from-literal=token="$(openssl rand -hex 32)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: memprofd
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: memprofd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: memprofd}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: memprofd
          image: memprofd:0.3.0
          args: [serve, /profiles]
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            # Add the name of your ingress.
            - name: MEMPROFD_ALLOW_HOST
              value: memprofd,memprofd.$(NAMESPACE),memprofd.$(NAMESPACE).svc,memprofd.$(NAMESPACE).svc.cluster.local
            - {name: MEMPROFD_TOKEN_FILE, value: /run/secrets/memprofd/token}
            # A shared volume is a network file system as a rule.
            - {name: MEMPROFD_PRIVATE_COPY, value: "true"}
            - {name: MEMPROFD_PROFILE_MEMORY, value: 2GiB}
            - {name: MEMPROFD_THREADS, value: "2"}
            - {name: MEMPROFD_LOG_FORMAT, value: json}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          lifecycle:
            # Serves on while the cluster takes this replica out of the service.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: profiles, mountPath: /profiles, readOnly: true}
            - {name: token, mountPath: /run/secrets/memprofd, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: profiles
          persistentVolumeClaim: {claimName: memprofd-profiles, readOnly: true}
        - name: token
          secret: {secretName: memprofd-token}
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: memprofd
spec:
  selector: {app.kubernetes.io/name: memprofd}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: memprofd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: memprofd}
