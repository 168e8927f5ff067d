# Two replicas, on a PostgreSQL of your own. First edit the files in `config/`, and then:
#   kubectl create configmap lagbook --from-file=deploy/config
#   kubectl create secret generic lagbook --from-env-file=FILE
#       with LAGBOOK_STATE_URL, LAGBOOK_SERVE_TOKEN and OIDC_SECRET
#   kubectl create secret tls lagbook-tls --cert=FILE --key=FILE
# Put the database's root certificate in `config/`, and end the URL with
# `?sslrootcert=/etc/lagbook/postgres-ca.pem`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lagbook
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: lagbook }
  template:
    metadata:
      labels: { app.kubernetes.io/name: lagbook }
    spec:
      # Set it to true, and grant a role, if the profile's `apps` scale Deployments.
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than --drain and --read-timeout together.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: lagbook }
      containers:
        - name: lagbook
          image: lagbook:0.2.0 # Name the one in your registry.
          args:
            - serve
            - --listen=0.0.0.0:9479
            - --auth=/etc/lagbook/auth.yaml
            - --tls-cert=/etc/lagbook-tls/tls.crt
            - --tls-key=/etc/lagbook-tls/tls.key
            # Without the variable it does not start, in place of using a folder of its own.
            - --state-url=env
          envFrom:
            - secretRef: { name: lagbook }
          ports:
            - { name: https, containerPort: 9479 }
          readinessProbe:
            httpGet: { path: /readyz, port: https, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 3
          # A restart does not bring the database back, so this one does not ask about it.
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            initialDelaySeconds: 30
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/lagbook, readOnly: true }
            - { name: tls, mountPath: /etc/lagbook-tls, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: lagbook } }
        - { name: tls, secret: { secretName: lagbook-tls, defaultMode: 0440 } }
        - { name: tmp, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: lagbook
spec:
  selector: { app.kubernetes.io/name: lagbook }
  ports:
    - { name: https, port: 443, targetPort: https }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lagbook
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: lagbook }
