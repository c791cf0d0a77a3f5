# Generated from the Helm chart by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: descheduler
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: descheduler-operator
  namespace: descheduler
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: descheduler-operator
      app.kubernetes.io/instance: descheduler-operator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: descheduler-operator
  namespace: descheduler
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: descheduler-operator
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
rules:
- apiGroups:
  - ''
  resources:
  - limitranges
  - namespaces
  - nodes
  - persistentvolumeclaims
  - persistentvolumes
  - pods
  - replicationcontrollers
  - resourcequotas
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - daemonsets
  - deployments
  - replicasets
  - statefulsets
  verbs:
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - cronjobs
  - jobs
  verbs:
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
  - watch
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  verbs:
  - list
  - watch
- apiGroups:
  - storage.k8s.io
  resources:
  - csinodes
  - storageclasses
  - volumeattachments
  verbs:
  - list
  - watch
- apiGroups:
  - descheduler.io
  resources:
  - deschedulerpolicies
  verbs:
  - list
  - watch
- apiGroups:
  - descheduler.io
  resources:
  - deschedulerpolicies/status
  - deschedulerruns/status
  verbs:
  - patch
- apiGroups:
  - descheduler.io
  resources:
  - deschedulerruns
  verbs:
  - get
  - list
  - watch
  - create
  - delete
- apiGroups:
  - descheduler.io
  resources:
  - deschedulerreports
  verbs:
  - list
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - pods/eviction
  verbs:
  - create
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: descheduler-operator-view
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - descheduler.io
  resources:
  - deschedulerpolicies
  - deschedulerreports
  - deschedulerruns
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: descheduler-operator-edit
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
rules:
- apiGroups:
  - descheduler.io
  resources:
  - deschedulerpolicies
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
- apiGroups:
  - descheduler.io
  resources:
  - deschedulerruns
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: descheduler-operator-approve
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
rules:
- apiGroups:
  - descheduler.io
  resources:
  - deschedulerruns
  verbs:
  - get
  - list
  - watch
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: descheduler-operator
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: descheduler-operator
subjects:
- kind: ServiceAccount
  name: descheduler-operator
  namespace: descheduler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: descheduler-operator
  namespace: descheduler
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - descheduler-operator
  - descheduler-journal
  verbs:
  - get
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: descheduler-operator
  namespace: descheduler
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: descheduler-operator
subjects:
- kind: ServiceAccount
  name: descheduler-operator
  namespace: descheduler
---
apiVersion: v1
kind: Service
metadata:
  name: descheduler-operator
  namespace: descheduler
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
  ports:
  - name: metrics
    port: 10258
    targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: descheduler-operator
  namespace: descheduler
  labels:
    app.kubernetes.io/name: descheduler-operator
    app.kubernetes.io/instance: descheduler-operator
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: descheduler-operator
      app.kubernetes.io/instance: descheduler-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: descheduler-operator
        app.kubernetes.io/name: descheduler-operator
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: descheduler-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: operator
        image: descheduler-operator:0.1.0
        imagePullPolicy: IfNotPresent
        args:
        - operator
        - --bind-address=0.0.0.0
        - --port=10258
        - --logging-format=text
        - --v=0
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef:
              fieldPath: metadata.name
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        ports:
        - name: metrics
          containerPort: 10258
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 90
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          timeoutSeconds: 5
        resources:
          limits:
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 256Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: descheduler-operator
            app.kubernetes.io/instance: descheduler-operator
