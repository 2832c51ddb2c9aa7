certificates: {source: cert-manager, caLifetime: 9001h, leafLifetime: 902h}
image: {digest: "sha256:0123456789012345678901234567890123456789012345678901234567890123"}
registration: {aksAnnotation: false}
