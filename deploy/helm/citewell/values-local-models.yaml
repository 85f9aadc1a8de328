# Room for the three servers that load the local models of an image built with MODELS=true.
servers:
  search:
    resources:
      requests: { cpu: 500m, memory: 1Gi }
      limits: { cpu: "4", memory: 5Gi }
  validation:
    resources:
      requests: { cpu: 500m, memory: 1Gi }
      limits: { cpu: "4", memory: 3Gi }
  analysis:
    resources:
      requests: { cpu: 500m, memory: 1Gi }
      limits: { cpu: "4", memory: 3Gi }
