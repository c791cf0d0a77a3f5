# Generated from the policy models by `make generate`. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: known-keys.descheduler.io
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups:
          - descheduler.io
        apiVersions:
          - v1beta1
        operations:
          - CREATE
          - UPDATE
        resources:
          - deschedulerpolicies
        scope: '*'
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
  matchConditions:
    - name: not-only-metadata
      expression: oldObject == null || object.metadata.generation != oldObject.metadata.generation
  variables:
    - name: spec
      expression: dyn(object).?spec.orValue({})
    - name: configs
      expression: '(type(variables.spec) == map && ''profiles'' in variables.spec && type(variables.spec[''profiles''])
        == list ? variables.spec[''profiles''] : []).map(p, (type(p) == map && ''pluginConfig'' in p &&
        type(p[''pluginConfig'']) == list ? p[''pluginConfig''] : []).filter(c, type(c) == map && has(c.name)
        && has(c.args)))'
    - name: outer
      expression: '(type(dyn(object)) == map ? dyn(object).map(k, !(k in [''spec'', ''apiVersion'', ''kind'',
        ''metadata'', ''status'']), '' '' + k).join('''') + (''spec'' in dyn(object) ? (type(dyn(object)[''spec''])
        == map ? dyn(object)[''spec''].map(k, !(k in [''interval'', ''schedule'', ''timeZone'', ''windows'',
        ''triggers'', ''approval'', ''approvalWhen'', ''approvalExpiresAfter'', ''dryRun'', ''suspend'',
        ''disruption'', ''steering'', ''directing'', ''scheduler'', ''presets'', ''presetArgs'', ''presetEvictor'',
        ''nodeSelector'', ''maxNoOfPodsToEvictPerNode'', ''maxNoOfPodsToEvictPerNamespace'', ''maxNoOfPodsToEvictTotal'',
        ''gracePeriodSeconds'', ''evictionFailureEventNotification'', ''metricsCollector'', ''metricsProviders'',
        ''profiles'']), '' spec.'' + k).join('''') + (''windows'' in dyn(object)[''spec''] ? (type(dyn(object)[''spec''][''windows''])
        == list ? dyn(object)[''spec''][''windows''].map(i0, (type(i0) == map ? i0.map(k, !(k in [''days'',
        ''start'', ''end'']), '' spec.windows[].'' + k).join('''') : '''')).join('''') : '''') : '''')
        + (''triggers'' in dyn(object)[''spec''] ? (type(dyn(object)[''spec''][''triggers'']) == map ?
        dyn(object)[''spec''][''triggers''].map(k, !(k in [''nodeChange'', ''debounce'']), '' spec.triggers.''
        + k).join('''') : '''') : '''') + (''approvalWhen'' in dyn(object)[''spec''] ? (type(dyn(object)[''spec''][''approvalWhen''])
        == map ? dyn(object)[''spec''][''approvalWhen''].map(k, !(k in [''evictionsAbove'', ''downtime'']),
        '' spec.approvalWhen.'' + k).join('''') : '''') : '''') + (''disruption'' in dyn(object)[''spec'']
        ? (type(dyn(object)[''spec''][''disruption'']) == map ? dyn(object)[''spec''][''disruption''].map(k,
        !(k in [''maxUnavailable'', ''samplingRiskPercent'', ''replaceFirst'']), '' spec.disruption.''
        + k).join('''') : '''') : '''') + (''scheduler'' in dyn(object)[''spec''] ? (type(dyn(object)[''spec''][''scheduler''])
        == map ? dyn(object)[''spec''][''scheduler''].map(k, !(k in [''schedulerName'', ''scoring'', ''resources'',
        ''shape'', ''targetLoadPacking'', ''loadVariationRiskBalancing'', ''percentageOfNodesToScore'',
        ''weights'', ''version'', ''others'']), '' spec.scheduler.'' + k).join('''') + (''resources''
        in dyn(object)[''spec''][''scheduler''] ? (type(dyn(object)[''spec''][''scheduler''][''resources''])
        == list ? dyn(object)[''spec''][''scheduler''][''resources''].map(i0, (type(i0) == map ? i0.map(k,
        !(k in [''name'', ''weight'']), '' spec.scheduler.resources[].'' + k).join('''') : '''')).join('''')
        : '''') : '''') + (''shape'' in dyn(object)[''spec''][''scheduler''] ? (type(dyn(object)[''spec''][''scheduler''][''shape''])
        == list ? dyn(object)[''spec''][''scheduler''][''shape''].map(i0, (type(i0) == map ? i0.map(k,
        !(k in [''utilization'', ''score'']), '' spec.scheduler.shape[].'' + k).join('''') : '''')).join('''')
        : '''') : '''') + (''targetLoadPacking'' in dyn(object)[''spec''][''scheduler''] ? (type(dyn(object)[''spec''][''scheduler''][''targetLoadPacking''])
        == map ? dyn(object)[''spec''][''scheduler''][''targetLoadPacking''].map(k, !(k in [''targetUtilization'',
        ''defaultRequests'', ''defaultRequestsMultiplier'', ''metricsUtilization'']), '' spec.scheduler.targetLoadPacking.''
        + k).join('''') + (''defaultRequests'' in dyn(object)[''spec''][''scheduler''][''targetLoadPacking'']
        ? (type(dyn(object)[''spec''][''scheduler''][''targetLoadPacking''][''defaultRequests'']) == map
        ? dyn(object)[''spec''][''scheduler''][''targetLoadPacking''][''defaultRequests''].map(k, !(k
        in [''cpu'']), '' spec.scheduler.targetLoadPacking.defaultRequests.'' + k).join('''') : '''')
        : '''') + (''metricsUtilization'' in dyn(object)[''spec''][''scheduler''][''targetLoadPacking'']
        ? (type(dyn(object)[''spec''][''scheduler''][''targetLoadPacking''][''metricsUtilization'']) ==
        map ? dyn(object)[''spec''][''scheduler''][''targetLoadPacking''][''metricsUtilization''].map(k,
        !(k in [''source'', ''prometheus'', ''metricsServer'']), '' spec.scheduler.targetLoadPacking.metricsUtilization.''
        + k).join('''') + (''prometheus'' in dyn(object)[''spec''][''scheduler''][''targetLoadPacking''][''metricsUtilization'']
        ? (type(dyn(object)[''spec''][''scheduler''][''targetLoadPacking''][''metricsUtilization''][''prometheus''])
        == map ? dyn(object)[''spec''][''scheduler''][''targetLoadPacking''][''metricsUtilization''][''prometheus''].map(k,
        !(k in [''query'']), '' spec.scheduler.targetLoadPacking.metricsUtilization.prometheus.'' + k).join('''')
        : '''') : '''') : '''') : '''') : '''') : '''') + (''loadVariationRiskBalancing'' in dyn(object)[''spec''][''scheduler'']
        ? (type(dyn(object)[''spec''][''scheduler''][''loadVariationRiskBalancing'']) == map ? dyn(object)[''spec''][''scheduler''][''loadVariationRiskBalancing''].map(k,
        !(k in [''safeVarianceMargin'', ''safeVarianceSensitivity'', ''metricsUtilization'']), '' spec.scheduler.loadVariationRiskBalancing.''
        + k).join('''') + (''metricsUtilization'' in dyn(object)[''spec''][''scheduler''][''loadVariationRiskBalancing'']
        ? (type(dyn(object)[''spec''][''scheduler''][''loadVariationRiskBalancing''][''metricsUtilization''])
        == map ? dyn(object)[''spec''][''scheduler''][''loadVariationRiskBalancing''][''metricsUtilization''].map(k,
        !(k in [''source'', ''prometheus'', ''metricsServer'']), '' spec.scheduler.loadVariationRiskBalancing.metricsUtilization.''
        + k).join('''') + (''prometheus'' in dyn(object)[''spec''][''scheduler''][''loadVariationRiskBalancing''][''metricsUtilization'']
        ? (type(dyn(object)[''spec''][''scheduler''][''loadVariationRiskBalancing''][''metricsUtilization''][''prometheus''])
        == map ? dyn(object)[''spec''][''scheduler''][''loadVariationRiskBalancing''][''metricsUtilization''][''prometheus''].map(k,
        !(k in [''query'', ''memoryQuery'']), '' spec.scheduler.loadVariationRiskBalancing.metricsUtilization.prometheus.''
        + k).join('''') : '''') : '''') : '''') : '''') : '''') : '''') + (''others'' in dyn(object)[''spec''][''scheduler'']
        ? (type(dyn(object)[''spec''][''scheduler''][''others'']) == list ? dyn(object)[''spec''][''scheduler''][''others''].map(i0,
        (type(i0) == map ? i0.map(k, !(k in [''schedulerName'', ''scoring'', ''resources'', ''shape'',
        ''targetLoadPacking'', ''loadVariationRiskBalancing'', ''percentageOfNodesToScore'', ''weights'',
        ''version'']), '' spec.scheduler.others[].'' + k).join('''') + (''resources'' in i0 ? (type(i0[''resources''])
        == list ? i0[''resources''].map(i1, (type(i1) == map ? i1.map(k, !(k in [''name'', ''weight'']),
        '' spec.scheduler.others[].resources[].'' + k).join('''') : '''')).join('''') : '''') : '''')
        + (''shape'' in i0 ? (type(i0[''shape'']) == list ? i0[''shape''].map(i1, (type(i1) == map ? i1.map(k,
        !(k in [''utilization'', ''score'']), '' spec.scheduler.others[].shape[].'' + k).join('''') :
        '''')).join('''') : '''') : '''') + (''targetLoadPacking'' in i0 ? (type(i0[''targetLoadPacking''])
        == map ? i0[''targetLoadPacking''].map(k, !(k in [''targetUtilization'', ''defaultRequests'',
        ''defaultRequestsMultiplier'', ''metricsUtilization'']), '' spec.scheduler.others[].targetLoadPacking.''
        + k).join('''') + (''defaultRequests'' in i0[''targetLoadPacking''] ? (type(i0[''targetLoadPacking''][''defaultRequests''])
        == map ? i0[''targetLoadPacking''][''defaultRequests''].map(k, !(k in [''cpu'']), '' spec.scheduler.others[].targetLoadPacking.defaultRequests.''
        + k).join('''') : '''') : '''') + (''metricsUtilization'' in i0[''targetLoadPacking''] ? (type(i0[''targetLoadPacking''][''metricsUtilization''])
        == map ? i0[''targetLoadPacking''][''metricsUtilization''].map(k, !(k in [''source'', ''prometheus'',
        ''metricsServer'']), '' spec.scheduler.others[].targetLoadPacking.metricsUtilization.'' + k).join('''')
        + (''prometheus'' in i0[''targetLoadPacking''][''metricsUtilization''] ? (type(i0[''targetLoadPacking''][''metricsUtilization''][''prometheus''])
        == map ? i0[''targetLoadPacking''][''metricsUtilization''][''prometheus''].map(k, !(k in [''query'']),
        '' spec.scheduler.others[].targetLoadPacking.metricsUtilization.prometheus.'' + k).join('''')
        : '''') : '''') : '''') : '''') : '''') : '''') + (''loadVariationRiskBalancing'' in i0 ? (type(i0[''loadVariationRiskBalancing''])
        == map ? i0[''loadVariationRiskBalancing''].map(k, !(k in [''safeVarianceMargin'', ''safeVarianceSensitivity'',
        ''metricsUtilization'']), '' spec.scheduler.others[].loadVariationRiskBalancing.'' + k).join('''')
        + (''metricsUtilization'' in i0[''loadVariationRiskBalancing''] ? (type(i0[''loadVariationRiskBalancing''][''metricsUtilization''])
        == map ? i0[''loadVariationRiskBalancing''][''metricsUtilization''].map(k, !(k in [''source'',
        ''prometheus'', ''metricsServer'']), '' spec.scheduler.others[].loadVariationRiskBalancing.metricsUtilization.''
        + k).join('''') + (''prometheus'' in i0[''loadVariationRiskBalancing''][''metricsUtilization'']
        ? (type(i0[''loadVariationRiskBalancing''][''metricsUtilization''][''prometheus'']) == map ? i0[''loadVariationRiskBalancing''][''metricsUtilization''][''prometheus''].map(k,
        !(k in [''query'', ''memoryQuery'']), '' spec.scheduler.others[].loadVariationRiskBalancing.metricsUtilization.prometheus.''
        + k).join('''') : '''') : '''') : '''') : '''') : '''') : '''') : '''')).join('''') : '''') :
        '''') : '''') : '''') + (''presetArgs'' in dyn(object)[''spec''] ? (type(dyn(object)[''spec''][''presetArgs''])
        == map ? dyn(object)[''spec''][''presetArgs''].map(k, !(k in [''BalanceLoad'', ''PackNodes'',
        ''CleanUp'', ''SaveCost'', ''MakeRoom'']), '' spec.presetArgs.'' + k).join('''') + (''BalanceLoad''
        in dyn(object)[''spec''][''presetArgs''] ? (type(dyn(object)[''spec''][''presetArgs''][''BalanceLoad''])
        == map ? dyn(object)[''spec''][''presetArgs''][''BalanceLoad''].map(k, !(k in [''nodeSelector'',
        ''margin'']), '' spec.presetArgs.BalanceLoad.'' + k).join('''') : '''') : '''') + (''PackNodes''
        in dyn(object)[''spec''][''presetArgs''] ? (type(dyn(object)[''spec''][''presetArgs''][''PackNodes''])
        == map ? dyn(object)[''spec''][''presetArgs''][''PackNodes''].map(k, !(k in [''nodeSelector'',
        ''threshold'']), '' spec.presetArgs.PackNodes.'' + k).join('''') : '''') : '''') + (''CleanUp''
        in dyn(object)[''spec''][''presetArgs''] ? (type(dyn(object)[''spec''][''presetArgs''][''CleanUp''])
        == map ? dyn(object)[''spec''][''presetArgs''][''CleanUp''].map(k, !(k in [''maxLifetimeSeconds'']),
        '' spec.presetArgs.CleanUp.'' + k).join('''') : '''') : '''') + (''SaveCost'' in dyn(object)[''spec''][''presetArgs'']
        ? (type(dyn(object)[''spec''][''presetArgs''][''SaveCost'']) == map ? dyn(object)[''spec''][''presetArgs''][''SaveCost''].map(k,
        !(k in [''nodeSelector'', ''maxUtilization'']), '' spec.presetArgs.SaveCost.'' + k).join('''')
        : '''') : '''') + (''MakeRoom'' in dyn(object)[''spec''][''presetArgs''] ? (type(dyn(object)[''spec''][''presetArgs''][''MakeRoom''])
        == map ? dyn(object)[''spec''][''presetArgs''][''MakeRoom''].map(k, !(k in [''nodeSelector'',
        ''waitFor'']), '' spec.presetArgs.MakeRoom.'' + k).join('''') : '''') : '''') : '''') : '''')
        + (''presetEvictor'' in dyn(object)[''spec''] ? (type(dyn(object)[''spec''][''presetEvictor''])
        == map ? dyn(object)[''spec''][''presetEvictor''].map(k, !(k in [''labelSelector'', ''namespaceLabelSelector'',
        ''excludeOwnerKinds'', ''priorityThreshold'', ''minReplicas'', ''minPodAge'', ''noEvictionPolicy'',
        ''podProtections'', ''nodeFit'', ''nodeSelector'', ''evictLocalStoragePods'', ''evictDaemonSetPods'',
        ''evictSystemCriticalPods'', ''evictFailedBarePods'', ''ignorePvcPods'', ''ignorePodsWithoutPDB'']),
        '' spec.presetEvictor.'' + k).join('''') + (''labelSelector'' in dyn(object)[''spec''][''presetEvictor'']
        ? (type(dyn(object)[''spec''][''presetEvictor''][''labelSelector'']) == map ? dyn(object)[''spec''][''presetEvictor''][''labelSelector''].map(k,
        !(k in [''matchLabels'', ''matchExpressions'']), '' spec.presetEvictor.labelSelector.'' + k).join('''')
        + (''matchExpressions'' in dyn(object)[''spec''][''presetEvictor''][''labelSelector''] ? (type(dyn(object)[''spec''][''presetEvictor''][''labelSelector''][''matchExpressions''])
        == list ? dyn(object)[''spec''][''presetEvictor''][''labelSelector''][''matchExpressions''].map(i0,
        (type(i0) == map ? i0.map(k, !(k in [''key'', ''operator'', ''values'']), '' spec.presetEvictor.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') + (''namespaceLabelSelector''
        in dyn(object)[''spec''][''presetEvictor''] ? (type(dyn(object)[''spec''][''presetEvictor''][''namespaceLabelSelector''])
        == map ? dyn(object)[''spec''][''presetEvictor''][''namespaceLabelSelector''].map(k, !(k in [''matchLabels'',
        ''matchExpressions'']), '' spec.presetEvictor.namespaceLabelSelector.'' + k).join('''') + (''matchExpressions''
        in dyn(object)[''spec''][''presetEvictor''][''namespaceLabelSelector''] ? (type(dyn(object)[''spec''][''presetEvictor''][''namespaceLabelSelector''][''matchExpressions''])
        == list ? dyn(object)[''spec''][''presetEvictor''][''namespaceLabelSelector''][''matchExpressions''].map(i0,
        (type(i0) == map ? i0.map(k, !(k in [''key'', ''operator'', ''values'']), '' spec.presetEvictor.namespaceLabelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') + (''priorityThreshold'' in
        dyn(object)[''spec''][''presetEvictor''] ? (type(dyn(object)[''spec''][''presetEvictor''][''priorityThreshold''])
        == map ? dyn(object)[''spec''][''presetEvictor''][''priorityThreshold''].map(k, !(k in [''value'',
        ''name'']), '' spec.presetEvictor.priorityThreshold.'' + k).join('''') : '''') : '''') + (''podProtections''
        in dyn(object)[''spec''][''presetEvictor''] ? (type(dyn(object)[''spec''][''presetEvictor''][''podProtections''])
        == map ? dyn(object)[''spec''][''presetEvictor''][''podProtections''].map(k, !(k in [''defaultDisabled'',
        ''extraEnabled'', ''config'']), '' spec.presetEvictor.podProtections.'' + k).join('''') + (''config''
        in dyn(object)[''spec''][''presetEvictor''][''podProtections''] ? (type(dyn(object)[''spec''][''presetEvictor''][''podProtections''][''config''])
        == map ? dyn(object)[''spec''][''presetEvictor''][''podProtections''][''config''].map(k, !(k in
        [''PodsWithPVC'']), '' spec.presetEvictor.podProtections.config.'' + k).join('''') + (''PodsWithPVC''
        in dyn(object)[''spec''][''presetEvictor''][''podProtections''][''config''] ? (type(dyn(object)[''spec''][''presetEvictor''][''podProtections''][''config''][''PodsWithPVC''])
        == map ? dyn(object)[''spec''][''presetEvictor''][''podProtections''][''config''][''PodsWithPVC''].map(k,
        !(k in [''protectedStorageClasses'']), '' spec.presetEvictor.podProtections.config.PodsWithPVC.''
        + k).join('''') + (''protectedStorageClasses'' in dyn(object)[''spec''][''presetEvictor''][''podProtections''][''config''][''PodsWithPVC'']
        ? (type(dyn(object)[''spec''][''presetEvictor''][''podProtections''][''config''][''PodsWithPVC''][''protectedStorageClasses''])
        == list ? dyn(object)[''spec''][''presetEvictor''][''podProtections''][''config''][''PodsWithPVC''][''protectedStorageClasses''].map(i0,
        (type(i0) == map ? i0.map(k, !(k in [''name'']), '' spec.presetEvictor.podProtections.config.PodsWithPVC.protectedStorageClasses[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') : '''') : '''') : '''') :
        '''') + (''nodeFit'' in dyn(object)[''spec''][''presetEvictor''] ? (type(dyn(object)[''spec''][''presetEvictor''][''nodeFit''])
        == map ? dyn(object)[''spec''][''presetEvictor''][''nodeFit''].map(k, !(k in [''requests'', ''tolerateTaints'',
        ''affinity'', ''nodeSelector'', ''schedulable'', ''podAffinity'', ''topologySpread'', ''hostPorts'',
        ''volumes'', ''resourceClaims'']), '' spec.presetEvictor.nodeFit.'' + k).join('''') : '''') :
        '''') : '''') : '''') + (''metricsCollector'' in dyn(object)[''spec''] ? (type(dyn(object)[''spec''][''metricsCollector''])
        == map ? dyn(object)[''spec''][''metricsCollector''].map(k, !(k in [''enabled'']), '' spec.metricsCollector.''
        + k).join('''') : '''') : '''') + (''metricsProviders'' in dyn(object)[''spec''] ? (type(dyn(object)[''spec''][''metricsProviders''])
        == list ? dyn(object)[''spec''][''metricsProviders''].map(i0, (type(i0) == map ? i0.map(k, !(k
        in [''source'', ''window'', ''prometheus'', ''loadWatcher'']), '' spec.metricsProviders[].'' +
        k).join('''') + (''prometheus'' in i0 ? (type(i0[''prometheus'']) == map ? i0[''prometheus''].map(k,
        !(k in [''url'', ''authToken'', ''caBundle'', ''basicAuth'', ''clientCertificate'', ''tenant'',
        ''nodeLabel'']), '' spec.metricsProviders[].prometheus.'' + k).join('''') + (''authToken'' in
        i0[''prometheus''] ? (type(i0[''prometheus''][''authToken'']) == map ? i0[''prometheus''][''authToken''].map(k,
        !(k in [''secretReference'']), '' spec.metricsProviders[].prometheus.authToken.'' + k).join('''')
        + (''secretReference'' in i0[''prometheus''][''authToken''] ? (type(i0[''prometheus''][''authToken''][''secretReference''])
        == map ? i0[''prometheus''][''authToken''][''secretReference''].map(k, !(k in [''namespace'',
        ''name'']), '' spec.metricsProviders[].prometheus.authToken.secretReference.'' + k).join('''')
        : '''') : '''') : '''') : '''') + (''basicAuth'' in i0[''prometheus''] ? (type(i0[''prometheus''][''basicAuth''])
        == map ? i0[''prometheus''][''basicAuth''].map(k, !(k in [''secretReference'']), '' spec.metricsProviders[].prometheus.basicAuth.''
        + k).join('''') + (''secretReference'' in i0[''prometheus''][''basicAuth''] ? (type(i0[''prometheus''][''basicAuth''][''secretReference''])
        == map ? i0[''prometheus''][''basicAuth''][''secretReference''].map(k, !(k in [''namespace'',
        ''name'']), '' spec.metricsProviders[].prometheus.basicAuth.secretReference.'' + k).join('''')
        : '''') : '''') : '''') : '''') + (''clientCertificate'' in i0[''prometheus''] ? (type(i0[''prometheus''][''clientCertificate''])
        == map ? i0[''prometheus''][''clientCertificate''].map(k, !(k in [''secretReference'']), '' spec.metricsProviders[].prometheus.clientCertificate.''
        + k).join('''') + (''secretReference'' in i0[''prometheus''][''clientCertificate''] ? (type(i0[''prometheus''][''clientCertificate''][''secretReference''])
        == map ? i0[''prometheus''][''clientCertificate''][''secretReference''].map(k, !(k in [''namespace'',
        ''name'']), '' spec.metricsProviders[].prometheus.clientCertificate.secretReference.'' + k).join('''')
        : '''') : '''') : '''') : '''') : '''') : '''') + (''loadWatcher'' in i0 ? (type(i0[''loadWatcher''])
        == map ? i0[''loadWatcher''].map(k, !(k in [''url'', ''authToken'', ''caBundle'', ''basicAuth'',
        ''clientCertificate'', ''tenant'']), '' spec.metricsProviders[].loadWatcher.'' + k).join('''')
        + (''authToken'' in i0[''loadWatcher''] ? (type(i0[''loadWatcher''][''authToken'']) == map ? i0[''loadWatcher''][''authToken''].map(k,
        !(k in [''secretReference'']), '' spec.metricsProviders[].loadWatcher.authToken.'' + k).join('''')
        + (''secretReference'' in i0[''loadWatcher''][''authToken''] ? (type(i0[''loadWatcher''][''authToken''][''secretReference''])
        == map ? i0[''loadWatcher''][''authToken''][''secretReference''].map(k, !(k in [''namespace'',
        ''name'']), '' spec.metricsProviders[].loadWatcher.authToken.secretReference.'' + k).join('''')
        : '''') : '''') : '''') : '''') + (''basicAuth'' in i0[''loadWatcher''] ? (type(i0[''loadWatcher''][''basicAuth''])
        == map ? i0[''loadWatcher''][''basicAuth''].map(k, !(k in [''secretReference'']), '' spec.metricsProviders[].loadWatcher.basicAuth.''
        + k).join('''') + (''secretReference'' in i0[''loadWatcher''][''basicAuth''] ? (type(i0[''loadWatcher''][''basicAuth''][''secretReference''])
        == map ? i0[''loadWatcher''][''basicAuth''][''secretReference''].map(k, !(k in [''namespace'',
        ''name'']), '' spec.metricsProviders[].loadWatcher.basicAuth.secretReference.'' + k).join('''')
        : '''') : '''') : '''') : '''') + (''clientCertificate'' in i0[''loadWatcher''] ? (type(i0[''loadWatcher''][''clientCertificate''])
        == map ? i0[''loadWatcher''][''clientCertificate''].map(k, !(k in [''secretReference'']), '' spec.metricsProviders[].loadWatcher.clientCertificate.''
        + k).join('''') + (''secretReference'' in i0[''loadWatcher''][''clientCertificate''] ? (type(i0[''loadWatcher''][''clientCertificate''][''secretReference''])
        == map ? i0[''loadWatcher''][''clientCertificate''][''secretReference''].map(k, !(k in [''namespace'',
        ''name'']), '' spec.metricsProviders[].loadWatcher.clientCertificate.secretReference.'' + k).join('''')
        : '''') : '''') : '''') : '''') : '''') : '''') : '''')).join('''') : '''') : '''') + (''profiles''
        in dyn(object)[''spec''] ? (type(dyn(object)[''spec''][''profiles'']) == list ? dyn(object)[''spec''][''profiles''].map(i0,
        (type(i0) == map ? i0.map(k, !(k in [''name'', ''pluginConfig'', ''plugins'']), '' spec.profiles[].''
        + k).join('''') + (''pluginConfig'' in i0 ? (type(i0[''pluginConfig'']) == list ? i0[''pluginConfig''].map(i1,
        (type(i1) == map ? i1.map(k, !(k in [''name'', ''args'']), '' spec.profiles[].pluginConfig[].''
        + k).join('''') : '''')).join('''') : '''') : '''') + (''plugins'' in i0 ? (type(i0[''plugins''])
        == map ? i0[''plugins''].map(k, !(k in [''deschedule'', ''balance'', ''filter'', ''preEvictionFilter'',
        ''sort'', ''preEvictionSort'', ''preevictionfilter'', ''presort'']), '' spec.profiles[].plugins.''
        + k).join('''') + (''deschedule'' in i0[''plugins''] ? (type(i0[''plugins''][''deschedule''])
        == map ? i0[''plugins''][''deschedule''].map(k, !(k in [''enabled'', ''disabled'']), '' spec.profiles[].plugins.deschedule.''
        + k).join('''') : '''') : '''') + (''balance'' in i0[''plugins''] ? (type(i0[''plugins''][''balance''])
        == map ? i0[''plugins''][''balance''].map(k, !(k in [''enabled'', ''disabled'']), '' spec.profiles[].plugins.balance.''
        + k).join('''') : '''') : '''') + (''filter'' in i0[''plugins''] ? (type(i0[''plugins''][''filter''])
        == map ? i0[''plugins''][''filter''].map(k, !(k in [''enabled'', ''disabled'']), '' spec.profiles[].plugins.filter.''
        + k).join('''') : '''') : '''') + (''preEvictionFilter'' in i0[''plugins''] ? (type(i0[''plugins''][''preEvictionFilter''])
        == map ? i0[''plugins''][''preEvictionFilter''].map(k, !(k in [''enabled'', ''disabled'']), ''
        spec.profiles[].plugins.preEvictionFilter.'' + k).join('''') : '''') : '''') + (''sort'' in i0[''plugins'']
        ? (type(i0[''plugins''][''sort'']) == map ? i0[''plugins''][''sort''].map(k, !(k in [''enabled'',
        ''disabled'']), '' spec.profiles[].plugins.sort.'' + k).join('''') : '''') : '''') + (''preEvictionSort''
        in i0[''plugins''] ? (type(i0[''plugins''][''preEvictionSort'']) == map ? i0[''plugins''][''preEvictionSort''].map(k,
        !(k in [''enabled'', ''disabled'']), '' spec.profiles[].plugins.preEvictionSort.'' + k).join('''')
        : '''') : '''') + (''preevictionfilter'' in i0[''plugins''] ? (type(i0[''plugins''][''preevictionfilter''])
        == map ? i0[''plugins''][''preevictionfilter''].map(k, !(k in [''enabled'', ''disabled'']), ''
        spec.profiles[].plugins.preevictionfilter.'' + k).join('''') : '''') : '''') + (''presort'' in
        i0[''plugins''] ? (type(i0[''plugins''][''presort'']) == map ? i0[''plugins''][''presort''].map(k,
        !(k in [''enabled'', ''disabled'']), '' spec.profiles[].plugins.presort.'' + k).join('''') : '''')
        : '''') : '''') : '''') : '''')).join('''') : '''') : '''') : '''') : '''') : '''')'
    - name: Consolidate
      expression: 'variables.configs.map(p, p.map(c, c.name == ''Consolidate'', (type(c.args) == map ?
        c.args.map(k, !(k in [''evictableNamespaces'', ''nodeSelector'', ''maxUtilization'', ''spareCapacity'',
        ''prices'', ''holdFor'', ''apiVersion'', ''kind'']), '' spec.profiles[].pluginConfig[Consolidate].args.''
        + k).join('''') + (''evictableNamespaces'' in c.args ? (type(c.args[''evictableNamespaces''])
        == map ? c.args[''evictableNamespaces''].map(k, !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[Consolidate].args.evictableNamespaces.''
        + k).join('''') : '''') : '''') + (''prices'' in c.args ? (type(c.args[''prices'']) == map ? c.args[''prices''].map(k,
        !(k in [''nodeLabel'', ''table'', ''openCost'']), '' spec.profiles[].pluginConfig[Consolidate].args.prices.''
        + k).join('''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: DefaultEvictor
      expression: 'variables.configs.map(p, p.map(c, c.name == ''DefaultEvictor'', (type(c.args) == map
        ? c.args.map(k, !(k in [''labelSelector'', ''namespaceLabelSelector'', ''excludeOwnerKinds'',
        ''priorityThreshold'', ''minReplicas'', ''minPodAge'', ''noEvictionPolicy'', ''podProtections'',
        ''nodeFit'', ''nodeSelector'', ''evictLocalStoragePods'', ''evictDaemonSetPods'', ''evictSystemCriticalPods'',
        ''evictFailedBarePods'', ''ignorePvcPods'', ''ignorePodsWithoutPDB'', ''apiVersion'', ''kind'']),
        '' spec.profiles[].pluginConfig[DefaultEvictor].args.'' + k).join('''') + (''labelSelector'' in
        c.args ? (type(c.args[''labelSelector'']) == map ? c.args[''labelSelector''].map(k, !(k in [''matchLabels'',
        ''matchExpressions'']), '' spec.profiles[].pluginConfig[DefaultEvictor].args.labelSelector.''
        + k).join('''') + (''matchExpressions'' in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions''])
        == list ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k,
        !(k in [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[DefaultEvictor].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') + (''namespaceLabelSelector''
        in c.args ? (type(c.args[''namespaceLabelSelector'']) == map ? c.args[''namespaceLabelSelector''].map(k,
        !(k in [''matchLabels'', ''matchExpressions'']), '' spec.profiles[].pluginConfig[DefaultEvictor].args.namespaceLabelSelector.''
        + k).join('''') + (''matchExpressions'' in c.args[''namespaceLabelSelector''] ? (type(c.args[''namespaceLabelSelector''][''matchExpressions''])
        == list ? c.args[''namespaceLabelSelector''][''matchExpressions''].map(i2, (type(i2) == map ?
        i2.map(k, !(k in [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[DefaultEvictor].args.namespaceLabelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') + (''priorityThreshold'' in
        c.args ? (type(c.args[''priorityThreshold'']) == map ? c.args[''priorityThreshold''].map(k, !(k
        in [''value'', ''name'']), '' spec.profiles[].pluginConfig[DefaultEvictor].args.priorityThreshold.''
        + k).join('''') : '''') : '''') + (''podProtections'' in c.args ? (type(c.args[''podProtections''])
        == map ? c.args[''podProtections''].map(k, !(k in [''defaultDisabled'', ''extraEnabled'', ''config'']),
        '' spec.profiles[].pluginConfig[DefaultEvictor].args.podProtections.'' + k).join('''') + (''config''
        in c.args[''podProtections''] ? (type(c.args[''podProtections''][''config'']) == map ? c.args[''podProtections''][''config''].map(k,
        !(k in [''PodsWithPVC'']), '' spec.profiles[].pluginConfig[DefaultEvictor].args.podProtections.config.''
        + k).join('''') + (''PodsWithPVC'' in c.args[''podProtections''][''config''] ? (type(c.args[''podProtections''][''config''][''PodsWithPVC''])
        == map ? c.args[''podProtections''][''config''][''PodsWithPVC''].map(k, !(k in [''protectedStorageClasses'']),
        '' spec.profiles[].pluginConfig[DefaultEvictor].args.podProtections.config.PodsWithPVC.'' + k).join('''')
        + (''protectedStorageClasses'' in c.args[''podProtections''][''config''][''PodsWithPVC''] ? (type(c.args[''podProtections''][''config''][''PodsWithPVC''][''protectedStorageClasses''])
        == list ? c.args[''podProtections''][''config''][''PodsWithPVC''][''protectedStorageClasses''].map(i2,
        (type(i2) == map ? i2.map(k, !(k in [''name'']), '' spec.profiles[].pluginConfig[DefaultEvictor].args.podProtections.config.PodsWithPVC.protectedStorageClasses[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') : '''') : '''') : '''') :
        '''') + (''nodeFit'' in c.args ? (type(c.args[''nodeFit'']) == map ? c.args[''nodeFit''].map(k,
        !(k in [''requests'', ''tolerateTaints'', ''affinity'', ''nodeSelector'', ''schedulable'', ''podAffinity'',
        ''topologySpread'', ''hostPorts'', ''volumes'', ''resourceClaims'']), '' spec.profiles[].pluginConfig[DefaultEvictor].args.nodeFit.''
        + k).join('''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: HighNodeUtilization
      expression: 'variables.configs.map(p, p.map(c, c.name == ''HighNodeUtilization'', (type(c.args)
        == map ? c.args.map(k, !(k in [''evictableNamespaces'', ''nodeSelector'', ''thresholds'', ''numberOfNodes'',
        ''metricsUtilization'', ''evictionModes'', ''skipCordonedNodes'', ''apiVersion'', ''kind'']),
        '' spec.profiles[].pluginConfig[HighNodeUtilization].args.'' + k).join('''') + (''evictableNamespaces''
        in c.args ? (type(c.args[''evictableNamespaces'']) == map ? c.args[''evictableNamespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[HighNodeUtilization].args.evictableNamespaces.''
        + k).join('''') : '''') : '''') + (''metricsUtilization'' in c.args ? (type(c.args[''metricsUtilization''])
        == map ? c.args[''metricsUtilization''].map(k, !(k in [''source'', ''prometheus'', ''metricsServer'']),
        '' spec.profiles[].pluginConfig[HighNodeUtilization].args.metricsUtilization.'' + k).join('''')
        + (''prometheus'' in c.args[''metricsUtilization''] ? (type(c.args[''metricsUtilization''][''prometheus''])
        == map ? c.args[''metricsUtilization''][''prometheus''].map(k, !(k in [''query'']), '' spec.profiles[].pluginConfig[HighNodeUtilization].args.metricsUtilization.prometheus.''
        + k).join('''') : '''') : '''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: LoadVariationRiskBalancing
      expression: 'variables.configs.map(p, p.map(c, c.name == ''LoadVariationRiskBalancing'', (type(c.args)
        == map ? c.args.map(k, !(k in [''safeVarianceMargin'', ''safeVarianceSensitivity'', ''metricsUtilization'',
        ''evictableNamespaces'', ''nodeSelector'', ''riskThreshold'', ''apiVersion'', ''kind'']), '' spec.profiles[].pluginConfig[LoadVariationRiskBalancing].args.''
        + k).join('''') + (''metricsUtilization'' in c.args ? (type(c.args[''metricsUtilization'']) ==
        map ? c.args[''metricsUtilization''].map(k, !(k in [''source'', ''prometheus'', ''metricsServer'']),
        '' spec.profiles[].pluginConfig[LoadVariationRiskBalancing].args.metricsUtilization.'' + k).join('''')
        + (''prometheus'' in c.args[''metricsUtilization''] ? (type(c.args[''metricsUtilization''][''prometheus''])
        == map ? c.args[''metricsUtilization''][''prometheus''].map(k, !(k in [''query'', ''memoryQuery'']),
        '' spec.profiles[].pluginConfig[LoadVariationRiskBalancing].args.metricsUtilization.prometheus.''
        + k).join('''') : '''') : '''') : '''') : '''') + (''evictableNamespaces'' in c.args ? (type(c.args[''evictableNamespaces''])
        == map ? c.args[''evictableNamespaces''].map(k, !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[LoadVariationRiskBalancing].args.evictableNamespaces.''
        + k).join('''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: LowNodeUtilization
      expression: 'variables.configs.map(p, p.map(c, c.name == ''LowNodeUtilization'', (type(c.args) ==
        map ? c.args.map(k, !(k in [''evictableNamespaces'', ''nodeSelector'', ''thresholds'', ''numberOfNodes'',
        ''metricsUtilization'', ''targetThresholds'', ''useDeviationThresholds'', ''fillEmptyNodes'',
        ''keepGpuNodeFree'', ''evictionLimits'', ''apiVersion'', ''kind'']), '' spec.profiles[].pluginConfig[LowNodeUtilization].args.''
        + k).join('''') + (''evictableNamespaces'' in c.args ? (type(c.args[''evictableNamespaces''])
        == map ? c.args[''evictableNamespaces''].map(k, !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[LowNodeUtilization].args.evictableNamespaces.''
        + k).join('''') : '''') : '''') + (''metricsUtilization'' in c.args ? (type(c.args[''metricsUtilization''])
        == map ? c.args[''metricsUtilization''].map(k, !(k in [''source'', ''prometheus'', ''metricsServer'']),
        '' spec.profiles[].pluginConfig[LowNodeUtilization].args.metricsUtilization.'' + k).join('''')
        + (''prometheus'' in c.args[''metricsUtilization''] ? (type(c.args[''metricsUtilization''][''prometheus''])
        == map ? c.args[''metricsUtilization''][''prometheus''].map(k, !(k in [''query'']), '' spec.profiles[].pluginConfig[LowNodeUtilization].args.metricsUtilization.prometheus.''
        + k).join('''') : '''') : '''') : '''') : '''') + (''evictionLimits'' in c.args ? (type(c.args[''evictionLimits''])
        == map ? c.args[''evictionLimits''].map(k, !(k in [''node'']), '' spec.profiles[].pluginConfig[LowNodeUtilization].args.evictionLimits.''
        + k).join('''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: MakeRoomForPendingPods
      expression: 'variables.configs.map(p, p.map(c, c.name == ''MakeRoomForPendingPods'', (type(c.args)
        == map ? c.args.map(k, !(k in [''evictableNamespaces'', ''nodeSelector'', ''waitFor'', ''apiVersion'',
        ''kind'']), '' spec.profiles[].pluginConfig[MakeRoomForPendingPods].args.'' + k).join('''') +
        (''evictableNamespaces'' in c.args ? (type(c.args[''evictableNamespaces'']) == map ? c.args[''evictableNamespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[MakeRoomForPendingPods].args.evictableNamespaces.''
        + k).join('''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: MoveToCheaperNodes
      expression: 'variables.configs.map(p, p.map(c, c.name == ''MoveToCheaperNodes'', (type(c.args) ==
        map ? c.args.map(k, !(k in [''namespaces'', ''labelSelector'', ''cheaperNodes'', ''requireToleration'',
        ''apiVersion'', ''kind'']), '' spec.profiles[].pluginConfig[MoveToCheaperNodes].args.'' + k).join('''')
        + (''namespaces'' in c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[MoveToCheaperNodes].args.namespaces.''
        + k).join('''') : '''') : '''') + (''labelSelector'' in c.args ? (type(c.args[''labelSelector''])
        == map ? c.args[''labelSelector''].map(k, !(k in [''matchLabels'', ''matchExpressions'']), ''
        spec.profiles[].pluginConfig[MoveToCheaperNodes].args.labelSelector.'' + k).join('''') + (''matchExpressions''
        in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions'']) == list
        ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k, !(k in
        [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[MoveToCheaperNodes].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: PodLifeTime
      expression: 'variables.configs.map(p, p.map(c, c.name == ''PodLifeTime'', (type(c.args) == map ?
        c.args.map(k, !(k in [''namespaces'', ''labelSelector'', ''exitCodes'', ''conditions'', ''ownerKinds'',
        ''includingInitContainers'', ''includingEphemeralContainers'', ''maxPodLifeTimeSeconds'', ''states'',
        ''apiVersion'', ''kind'']), '' spec.profiles[].pluginConfig[PodLifeTime].args.'' + k).join('''')
        + (''namespaces'' in c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[PodLifeTime].args.namespaces.''
        + k).join('''') : '''') : '''') + (''labelSelector'' in c.args ? (type(c.args[''labelSelector''])
        == map ? c.args[''labelSelector''].map(k, !(k in [''matchLabels'', ''matchExpressions'']), ''
        spec.profiles[].pluginConfig[PodLifeTime].args.labelSelector.'' + k).join('''') + (''matchExpressions''
        in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions'']) == list
        ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k, !(k in
        [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[PodLifeTime].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') + (''conditions'' in c.args
        ? (type(c.args[''conditions'']) == list ? c.args[''conditions''].map(i2, (type(i2) == map ? i2.map(k,
        !(k in [''type'', ''status'', ''reason'', ''minTimeSinceLastTransitionSeconds'']), '' spec.profiles[].pluginConfig[PodLifeTime].args.conditions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') + (''ownerKinds'' in c.args ? (type(c.args[''ownerKinds''])
        == map ? c.args[''ownerKinds''].map(k, !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[PodLifeTime].args.ownerKinds.''
        + k).join('''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: PodStatusPhase
      expression: 'variables.configs.map(p, p.map(c, c.name == ''PodStatusPhase'', (type(c.args) == map
        ? c.args.map(k, !(k in [''namespaces'', ''labelSelector'', ''exitCodes'', ''conditions'', ''ownerKinds'',
        ''includingInitContainers'', ''includingEphemeralContainers'', ''maxLifetimeSeconds'', ''podStatuses'',
        ''containerStatuses'', ''states'', ''maxRestarts'', ''restartedWithinSeconds'', ''minStateSeconds'',
        ''apiVersion'', ''kind'']), '' spec.profiles[].pluginConfig[PodStatusPhase].args.'' + k).join('''')
        + (''namespaces'' in c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[PodStatusPhase].args.namespaces.''
        + k).join('''') : '''') : '''') + (''labelSelector'' in c.args ? (type(c.args[''labelSelector''])
        == map ? c.args[''labelSelector''].map(k, !(k in [''matchLabels'', ''matchExpressions'']), ''
        spec.profiles[].pluginConfig[PodStatusPhase].args.labelSelector.'' + k).join('''') + (''matchExpressions''
        in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions'']) == list
        ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k, !(k in
        [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[PodStatusPhase].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') + (''conditions'' in c.args
        ? (type(c.args[''conditions'']) == list ? c.args[''conditions''].map(i2, (type(i2) == map ? i2.map(k,
        !(k in [''type'', ''status'', ''reason'', ''minTimeSinceLastTransitionSeconds'']), '' spec.profiles[].pluginConfig[PodStatusPhase].args.conditions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') + (''ownerKinds'' in c.args ? (type(c.args[''ownerKinds''])
        == map ? c.args[''ownerKinds''].map(k, !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[PodStatusPhase].args.ownerKinds.''
        + k).join('''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: RemoveDuplicates
      expression: 'variables.configs.map(p, p.map(c, c.name == ''RemoveDuplicates'', (type(c.args) ==
        map ? c.args.map(k, !(k in [''namespaces'', ''excludeOwnerKinds'', ''apiVersion'', ''kind'']),
        '' spec.profiles[].pluginConfig[RemoveDuplicates].args.'' + k).join('''') + (''namespaces'' in
        c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k, !(k in [''include'',
        ''exclude'']), '' spec.profiles[].pluginConfig[RemoveDuplicates].args.namespaces.'' + k).join('''')
        : '''') : '''') : '''')).join('''')).join('''')'
    - name: RemoveFailedPods
      expression: 'variables.configs.map(p, p.map(c, c.name == ''RemoveFailedPods'', (type(c.args) ==
        map ? c.args.map(k, !(k in [''namespaces'', ''labelSelector'', ''minPodLifetimeSeconds'', ''reasons'',
        ''exitCodes'', ''includingInitContainers'', ''excludeOwnerKinds'', ''apiVersion'', ''kind'']),
        '' spec.profiles[].pluginConfig[RemoveFailedPods].args.'' + k).join('''') + (''namespaces'' in
        c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k, !(k in [''include'',
        ''exclude'']), '' spec.profiles[].pluginConfig[RemoveFailedPods].args.namespaces.'' + k).join('''')
        : '''') : '''') + (''labelSelector'' in c.args ? (type(c.args[''labelSelector'']) == map ? c.args[''labelSelector''].map(k,
        !(k in [''matchLabels'', ''matchExpressions'']), '' spec.profiles[].pluginConfig[RemoveFailedPods].args.labelSelector.''
        + k).join('''') + (''matchExpressions'' in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions''])
        == list ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k,
        !(k in [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[RemoveFailedPods].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: RemovePodsHavingTooManyRestarts
      expression: 'variables.configs.map(p, p.map(c, c.name == ''RemovePodsHavingTooManyRestarts'', (type(c.args)
        == map ? c.args.map(k, !(k in [''namespaces'', ''labelSelector'', ''podRestartThreshold'', ''includingInitContainers'',
        ''states'', ''apiVersion'', ''kind'']), '' spec.profiles[].pluginConfig[RemovePodsHavingTooManyRestarts].args.''
        + k).join('''') + (''namespaces'' in c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[RemovePodsHavingTooManyRestarts].args.namespaces.''
        + k).join('''') : '''') : '''') + (''labelSelector'' in c.args ? (type(c.args[''labelSelector''])
        == map ? c.args[''labelSelector''].map(k, !(k in [''matchLabels'', ''matchExpressions'']), ''
        spec.profiles[].pluginConfig[RemovePodsHavingTooManyRestarts].args.labelSelector.'' + k).join('''')
        + (''matchExpressions'' in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions''])
        == list ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k,
        !(k in [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[RemovePodsHavingTooManyRestarts].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: RemovePodsViolatingInterPodAntiAffinity
      expression: 'variables.configs.map(p, p.map(c, c.name == ''RemovePodsViolatingInterPodAntiAffinity'',
        (type(c.args) == map ? c.args.map(k, !(k in [''namespaces'', ''labelSelector'', ''apiVersion'',
        ''kind'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingInterPodAntiAffinity].args.'' +
        k).join('''') + (''namespaces'' in c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingInterPodAntiAffinity].args.namespaces.''
        + k).join('''') : '''') : '''') + (''labelSelector'' in c.args ? (type(c.args[''labelSelector''])
        == map ? c.args[''labelSelector''].map(k, !(k in [''matchLabels'', ''matchExpressions'']), ''
        spec.profiles[].pluginConfig[RemovePodsViolatingInterPodAntiAffinity].args.labelSelector.'' +
        k).join('''') + (''matchExpressions'' in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions''])
        == list ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k,
        !(k in [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingInterPodAntiAffinity].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: RemovePodsViolatingNodeAffinity
      expression: 'variables.configs.map(p, p.map(c, c.name == ''RemovePodsViolatingNodeAffinity'', (type(c.args)
        == map ? c.args.map(k, !(k in [''namespaces'', ''labelSelector'', ''nodeAffinityType'', ''apiVersion'',
        ''kind'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingNodeAffinity].args.'' + k).join('''')
        + (''namespaces'' in c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingNodeAffinity].args.namespaces.''
        + k).join('''') : '''') : '''') + (''labelSelector'' in c.args ? (type(c.args[''labelSelector''])
        == map ? c.args[''labelSelector''].map(k, !(k in [''matchLabels'', ''matchExpressions'']), ''
        spec.profiles[].pluginConfig[RemovePodsViolatingNodeAffinity].args.labelSelector.'' + k).join('''')
        + (''matchExpressions'' in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions''])
        == list ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k,
        !(k in [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingNodeAffinity].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: RemovePodsViolatingNodeTaints
      expression: 'variables.configs.map(p, p.map(c, c.name == ''RemovePodsViolatingNodeTaints'', (type(c.args)
        == map ? c.args.map(k, !(k in [''namespaces'', ''labelSelector'', ''includePreferNoSchedule'',
        ''excludedTaints'', ''includedTaints'', ''apiVersion'', ''kind'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingNodeTaints].args.''
        + k).join('''') + (''namespaces'' in c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingNodeTaints].args.namespaces.''
        + k).join('''') : '''') : '''') + (''labelSelector'' in c.args ? (type(c.args[''labelSelector''])
        == map ? c.args[''labelSelector''].map(k, !(k in [''matchLabels'', ''matchExpressions'']), ''
        spec.profiles[].pluginConfig[RemovePodsViolatingNodeTaints].args.labelSelector.'' + k).join('''')
        + (''matchExpressions'' in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions''])
        == list ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k,
        !(k in [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingNodeTaints].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: RemovePodsViolatingPodAffinity
      expression: 'variables.configs.map(p, p.map(c, c.name == ''RemovePodsViolatingPodAffinity'', (type(c.args)
        == map ? c.args.map(k, !(k in [''namespaces'', ''labelSelector'', ''podAffinityType'', ''apiVersion'',
        ''kind'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingPodAffinity].args.'' + k).join('''')
        + (''namespaces'' in c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingPodAffinity].args.namespaces.''
        + k).join('''') : '''') : '''') + (''labelSelector'' in c.args ? (type(c.args[''labelSelector''])
        == map ? c.args[''labelSelector''].map(k, !(k in [''matchLabels'', ''matchExpressions'']), ''
        spec.profiles[].pluginConfig[RemovePodsViolatingPodAffinity].args.labelSelector.'' + k).join('''')
        + (''matchExpressions'' in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions''])
        == list ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k,
        !(k in [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingPodAffinity].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: RemovePodsViolatingTopologySpreadConstraint
      expression: 'variables.configs.map(p, p.map(c, c.name == ''RemovePodsViolatingTopologySpreadConstraint'',
        (type(c.args) == map ? c.args.map(k, !(k in [''namespaces'', ''labelSelector'', ''constraints'',
        ''topologyBalanceNodeFit'', ''apiVersion'', ''kind'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingTopologySpreadConstraint].args.''
        + k).join('''') + (''namespaces'' in c.args ? (type(c.args[''namespaces'']) == map ? c.args[''namespaces''].map(k,
        !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingTopologySpreadConstraint].args.namespaces.''
        + k).join('''') : '''') : '''') + (''labelSelector'' in c.args ? (type(c.args[''labelSelector''])
        == map ? c.args[''labelSelector''].map(k, !(k in [''matchLabels'', ''matchExpressions'']), ''
        spec.profiles[].pluginConfig[RemovePodsViolatingTopologySpreadConstraint].args.labelSelector.''
        + k).join('''') + (''matchExpressions'' in c.args[''labelSelector''] ? (type(c.args[''labelSelector''][''matchExpressions''])
        == list ? c.args[''labelSelector''][''matchExpressions''].map(i2, (type(i2) == map ? i2.map(k,
        !(k in [''key'', ''operator'', ''values'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingTopologySpreadConstraint].args.labelSelector.matchExpressions[].''
        + k).join('''') : '''')).join('''') : '''') : '''') : '''') : '''') + (''topologyBalanceNodeFit''
        in c.args ? (type(c.args[''topologyBalanceNodeFit'']) == map ? c.args[''topologyBalanceNodeFit''].map(k,
        !(k in [''requests'', ''tolerateTaints'', ''affinity'', ''nodeSelector'', ''schedulable'', ''podAffinity'',
        ''topologySpread'', ''hostPorts'', ''volumes'', ''resourceClaims'']), '' spec.profiles[].pluginConfig[RemovePodsViolatingTopologySpreadConstraint].args.topologyBalanceNodeFit.''
        + k).join('''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: TargetLoadPacking
      expression: 'variables.configs.map(p, p.map(c, c.name == ''TargetLoadPacking'', (type(c.args) ==
        map ? c.args.map(k, !(k in [''targetUtilization'', ''defaultRequests'', ''defaultRequestsMultiplier'',
        ''metricsUtilization'', ''evictableNamespaces'', ''nodeSelector'', ''lowUtilization'', ''numberOfNodes'',
        ''apiVersion'', ''kind'']), '' spec.profiles[].pluginConfig[TargetLoadPacking].args.'' + k).join('''')
        + (''defaultRequests'' in c.args ? (type(c.args[''defaultRequests'']) == map ? c.args[''defaultRequests''].map(k,
        !(k in [''cpu'']), '' spec.profiles[].pluginConfig[TargetLoadPacking].args.defaultRequests.''
        + k).join('''') : '''') : '''') + (''metricsUtilization'' in c.args ? (type(c.args[''metricsUtilization''])
        == map ? c.args[''metricsUtilization''].map(k, !(k in [''source'', ''prometheus'', ''metricsServer'']),
        '' spec.profiles[].pluginConfig[TargetLoadPacking].args.metricsUtilization.'' + k).join('''')
        + (''prometheus'' in c.args[''metricsUtilization''] ? (type(c.args[''metricsUtilization''][''prometheus''])
        == map ? c.args[''metricsUtilization''][''prometheus''].map(k, !(k in [''query'']), '' spec.profiles[].pluginConfig[TargetLoadPacking].args.metricsUtilization.prometheus.''
        + k).join('''') : '''') : '''') : '''') : '''') + (''evictableNamespaces'' in c.args ? (type(c.args[''evictableNamespaces''])
        == map ? c.args[''evictableNamespaces''].map(k, !(k in [''include'', ''exclude'']), '' spec.profiles[].pluginConfig[TargetLoadPacking].args.evictableNamespaces.''
        + k).join('''') : '''') : '''') : '''')).join('''')).join('''')'
    - name: unknown
      expression: variables.outer + variables.Consolidate + variables.DefaultEvictor + variables.HighNodeUtilization
        + variables.LoadVariationRiskBalancing + variables.LowNodeUtilization + variables.MakeRoomForPendingPods
        + variables.MoveToCheaperNodes + variables.PodLifeTime + variables.PodStatusPhase + variables.RemoveDuplicates
        + variables.RemoveFailedPods + variables.RemovePodsHavingTooManyRestarts + variables.RemovePodsViolatingInterPodAntiAffinity
        + variables.RemovePodsViolatingNodeAffinity + variables.RemovePodsViolatingNodeTaints + variables.RemovePodsViolatingPodAffinity
        + variables.RemovePodsViolatingTopologySpreadConstraint + variables.TargetLoadPacking
    - name: emptied
      expression: object.metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'].orValue('').find('"(matchLabels|thresholds|targetThresholds)":[{][^}]*":null')
  validations:
    - expression: variables.unknown == ''
      message: unknown keys (descheduler validate says how to mend it)
      messageExpression: '''unknown key:'' + variables.unknown + '' (descheduler validate says how to
        mend it)'''
      reason: Invalid
    - expression: variables.emptied == ''
      message: a label or threshold has no value (descheduler validate says how to mend it)
      messageExpression: '''a key has no value, so kubectl would drop it: '' + variables.emptied + ''
        (descheduler validate says how to mend it)'''
      reason: Invalid
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: known-keys.descheduler.io
spec:
  policyName: known-keys.descheduler.io
  validationActions:
    - Deny
