certificates: {source: secret, secretName: my-secret}
registration: {enabled: false}
podDisruptionBudget: {enabled: false}
