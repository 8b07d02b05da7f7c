info: {name: Books, type: folder, seq: 1}
request:
  auth: inherit
  scripts:
    - type: before-request
      code: req.setHeader("x-count", typeof bru.getCollectionVar("count"));
