apiVersion: v1
kind: Service
metadata:
  {{- include "citewell.metadata" (list . "gateway") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "citewell.selector" (list . "gateway") | nindent 4 }}
  {{- $tls := not (empty .Values.tls.existingSecret) }}
  ports:
    - name: grpc
      port: {{ .Values.service.grpcPort }}
      targetPort: grpc
      appProtocol: {{ $tls | ternary "tls" "kubernetes.io/h2c" }}
    - name: http
      port: {{ .Values.service.httpPort }}
      targetPort: http
      appProtocol: {{ $tls | ternary "https" "http" }}
{{- /* A cluster IP would pin a gRPC connection to one pod. A headless name lists them all, and the client takes turns. */}}
{{- range $name := include "citewell.servers" . | splitList " " }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "citewell.metadata" (list $ $name (eq $name "gateway" | ternary "gateway-headless" $name)) | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "citewell.selector" (list $ $name) | nindent 4 }}
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
      {{- if (eq $name "gateway" | ternary $tls $.Values.mutualTls.enabled) }}
      appProtocol: tls
      {{- end }}
{{- end }}
