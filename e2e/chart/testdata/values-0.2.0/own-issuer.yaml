certificates: {source: cert-manager, issuerRef: {name: my-issuer, kind: MyIssuer, group: my.example}}
registration: {external: true}
