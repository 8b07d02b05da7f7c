pm.variables.set('sum', CryptoJS.MD5(pm.variables.get('word')).toString());
