pm.request.headers.add({ key: 'X-Folder', value: pm.environment.get('room') });
