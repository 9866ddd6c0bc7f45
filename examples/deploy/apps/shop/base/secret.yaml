# A made-up value, to show that Slipway never prints one. Keep real ones out of git, or encrypt them.
apiVersion: v1
kind: Secret
metadata:
  name: payments
stringData:
  api-key: sample-key-one
  account: sample-account
