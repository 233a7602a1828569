// One action at a time: a second one, sent with the page's old state, could undo the first.
window.segue = {
  hold(waiting) {
    document.body.classList.toggle("waiting", waiting);
    for (const box of document.querySelectorAll(".controls input")) box.readOnly = waiting;
    clearTimeout(this.timer);
    if (waiting) this.timer = setTimeout(() => this.hold(false), 60000);  // The server may be gone.
  },

  begin(values, question) {
    if (question && !confirm(question)) throw new Error("Cancelled");
    this.hold(true);
    return values;
  },

  // Saves from memory, so that the server keeps no file of anyone's data.
  download(file) {
    if (!file) return;
    const [name, data] = file.split(",");
    const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([bytes]));
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 10000);
  },
};
