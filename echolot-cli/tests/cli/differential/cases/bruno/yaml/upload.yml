info: {name: Upload, type: http, seq: 1}
http:
  method: POST
  url: "{{base}}/upload?from=ann@shop.test&sum=1+1"
  body:
    type: multipart-form
    data:
      - {name: id, type: text, value: "{{id}}"}
      - {name: note, type: file, value: [note.txt]}
  auth: {type: apikey, key: x-key, value: open, placement: header}
settings: {encodeUrl: true}
