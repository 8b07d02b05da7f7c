// bruno:pre-request
req.setHeader('X-Room', bru.getEnvVar('room'));
